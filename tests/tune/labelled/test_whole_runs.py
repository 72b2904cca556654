"""Whole tunings of a user's prompt against a scripted server, with the manual's own examples."""

import json
import re
from functools import partial
from pathlib import Path

import pytest

import epic
from epic.runs.runner import replay
from tests.endpoint import Raw, completion, serve
from tests.models.test_started_replies import continuing, owned_by
from tests.repair.kit import invoke
from tests.solve.kit import endpoint_options, rows
from tests.tune.labelled.kit import ROWS, write_rows

pytestmark = pytest.mark.slow
MANUAL = (Path(__file__).parents[3] / "docs/prompts.md").read_text()
SHORT = {"generations": 1, "population_size": 2, "without": ["words"], "model": "scripted"}


@pytest.fixture
def run_example(tmp_path, monkeypatch):
    """Runs the code under a heading of the manual, against a server, and returns its variables."""
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("OPENAI_API_KEY", "sk-test")
    tune_prompt = epic.tune_prompt

    def run(heading, server, **settings):
        code = re.search(rf"# {heading}\n.*?```python\n(.*?)```", MANUAL, re.DOTALL)[1]
        monkeypatch.setenv("OPENAI_BASE_URL", server.url)
        monkeypatch.setattr(epic, "tune_prompt", partial(tune_prompt, **SHORT, cache=False, **settings))
        exec(code, found := {"__name__": "example"})
        return found

    return run


def last_number(body):
    return int(re.findall(r"(?:Order|Payment|Kettle) (\d+)", "Order 0 " + str(body["messages"]))[-1])


def test_prompt_json_makes_the_measured_request_with_the_openai_client_alone(run_example):
    def answer(body):
        """Half right, until it has seen a worked example."""
        has_example = '"paid": true' in str(body["messages"])
        return json.dumps({"order": last_number(body), "paid": has_example})

    with serve(answer) as server:
        summary = run_example("JSON and tool calls", server, param={"top_k": 5})["summary"]
        measured = list(server.requests)
        example = run_example("Shipping the result", server)
        example["row"] |= rows(Path("runs/orders"))[0]["input"]
        messages = [
            one | {"content": example["fill"](one["content"])} for one in example["saved"]["messages"]
        ]
    assert summary["improved"] and summary["test"]["default"]["solved"] == summary["tasks"] / 2
    assert json.loads(example["reply"].choices[0].message.content) == {"order": 7, "paid": True}
    assert server.requests[-1]["top_k"] == 5 and server.requests[-1] | {"messages": messages} in measured


def test_macro_f1_is_reported_with_the_class_that_each_reply_names(run_example):
    with serve(lambda body: "It is not fraud, so fine.") as server:
        summary = run_example("Macro-F1", server)["summary"]
    tested = rows(Path("runs/fraud"))
    fine = sum(row["label"] == "fine" for row in tested)
    assert {row["named"] for row in tested} == {row["default"]["named"] for row in tested} == {"fine"}
    assert summary["test"]["default"]["solved"] == fine < len(tested)
    assert summary["test"]["default"]["macro_f1"] == pytest.approx(fine / (fine + len(tested)))


def test_a_judge_is_billed_and_replayed_but_is_no_part_of_a_prompts_cost(run_example):
    def answer(body):
        code = re.findall(r"Grade (\w+):", body["messages"][-1]["content"])
        return f"It promises a date.\nGrade {code[-1]}: 3" if code else "Sorry. It comes on Monday."

    with serve(answer) as server:
        summary = run_example("A model as judge", server, judge="dear")["summary"]
    judged = [body for body in server.requests if "strict grader" in body["messages"][0]["content"]]
    assert judged and judged == [body for body in server.requests if body["model"] == "dear"]
    assert summary["test"]["default"]["solved"] == summary["tasks"] / 2
    assert summary["test"]["default"]["tokens"] < 30 * summary["tasks"]
    assert summary["billed_tokens"] == server.billed
    assert replay(Path("runs/late"), None).checked


def test_a_dry_run_counts_the_judge(tmp_path):
    (tmp_path / "prompt.txt").write_text("Good or bad? {review}")
    data = ("--data", write_rows(tmp_path / "rows.jsonl", ROWS), "--label", "gold", "--dry-run", "--json")
    with serve(lambda body: "") as server:
        plain, judged = (
            json.loads(
                invoke("tune", tmp_path / "prompt.txt", *data, *endpoint_options(server), *more).stdout
            )
            for more in ((), ("--metric", "judge", "--rubric", "Be right."))
        )
    assert judged["tokens"][0] > 1.5 * plain["tokens"][0] and not server.requests


def test_a_function_of_the_row_is_a_metric(run_example):
    with serve(lambda body: "A short headline") as server:
        summary = run_example("Your own metric", server)["summary"]
    assert summary["solved"] == summary["tasks"] == 12


def test_a_tool_call_is_scored_with_the_files_own_tools(tmp_path):
    def answer(body):
        response = completion(body, "")
        call = {"name": "rate", "arguments": json.dumps({"kettle": last_number(body)})}
        response["choices"][0]["message"] |= {"content": None, "tool_calls": [{"function": call}]}
        return Raw(200, response)

    tools = [{"type": "function", "function": {"name": "rate"}}]
    request = {
        "messages": [{"role": "user", "content": "Rate it. {review}"}],
        "tools": tools,
        "temperature": 1,
    }
    data = [row | {"gold": {"name": "rate", "arguments": {"kettle": n}}} for n, row in enumerate(ROWS)]
    with serve(answer) as server:
        given = SHORT | {"label": "gold", "metric": "json", "base_url": server.url, "cache": False}
        summary = epic.tune_prompt(request, tmp_path / "run", data=data, **given)
    assert summary["test"]["default"]["solved"] == summary["tasks"]
    assert (server.requests[0]["tools"], server.requests[0]["temperature"]) == (tools, 1)
    assert json.loads((tmp_path / "run/prompt.json").read_text())["settings"]["tools"] == tools


def test_prompt_json_starts_the_reply_as_the_server_was_asked_to(tmp_path):
    prompt = [{"role": "user", "content": "Good or bad? {review}"}, {"role": "assistant", "content": "It is"}]
    with serve(continuing, pages=owned_by("vllm")) as server:
        given = SHORT | {"label": "gold", "base_url": server.url, "cache": False}
        epic.tune_prompt(prompt, tmp_path / "run", data=ROWS, **given)
    saved = json.loads((tmp_path / "run/prompt.json").read_text())
    messages = epic.render_prompt(tmp_path / "run/prompt.json", rows(tmp_path / "run")[0]["input"])
    assert saved["messages"] == prompt and saved["settings"] | {"messages": messages} in server.requests


def test_a_budget_for_tune_in_the_folder_holds_for_ones_own_prompt(tmp_path, monkeypatch):
    (tmp_path / "pyproject.toml").write_text("[tool.epic.tune]\nbudget_tokens = 100\n")
    monkeypatch.chdir(tmp_path)
    with serve(lambda body: "good") as server, pytest.raises(epic.InputError, match="budget"):
        given = SHORT | {"metric": lambda reply, label: reply == label, "base_url": server.url}
        epic.tune_prompt("Good or bad? {review}", "run", data=ROWS, label="gold", **given)
    assert not server.requests
