"""Every job at its default settings, against models that think and services that misbehave."""

import re
import socket
import threading
import time
from contextlib import suppress
from functools import partial

import pytest

import epic
from epic.core.calls import Message, Request, Usage
from epic.core.errors import CallFailed
from epic.models.endpoint.model import Endpoint
from epic.models.prices import find_price
from epic.runs.runner import replay
from epic.source.replies import clean
from tests.endpoint import Raw, completion, serve
from tests.models.services import SERVICES, Service, refusal
from tests.repair import kit as repair_kit
from tests.solve.kit import model, rows, solve, write_tasks
from tests.tune import labelled_kit

right = partial(model, code="x + N")
ONE_CALL = 2500


@pytest.fixture
def tasks(tmp_path):
    return write_tasks(tmp_path / "tasks.jsonl", 4)


def fix(body):
    return repair_kit.block("y = x + " + re.findall(r"def add_(\d+)", repair_kit.asked(body))[-1])


@pytest.mark.slow
@pytest.mark.parametrize("service", SERVICES)
def test_solve_takes_under_twice_one_call_and_replays(tasks, tmp_path, service):
    with serve(SERVICES[service](right)) as server:
        summary = solve(tasks, tmp_path / "run", server)
    assert summary["solved"] == 4 and summary["tokens"] < 2 * 4 * ONE_CALL
    assert summary["reasoning_tokens"] > 0.9 * 4 * ONE_CALL
    assert replay(tmp_path / "run", None).summary["tokens"] == summary["tokens"]


@pytest.mark.parametrize("service", SERVICES)
def test_repair_takes_under_twice_one_call(tmp_path, service):
    with serve(SERVICES[service](fix)) as server:
        summary = repair_kit.repair(repair_kit.write_bugs(tmp_path, 3), tmp_path / "run", server, patches=1)
    assert summary["solved"] == 3 and summary["tokens"] < 2 * 3 * ONE_CALL


@pytest.mark.slow
def test_a_projects_repair_takes_under_twice_one_call(tmp_path):
    edit = (
        "<<<<<<< SEARCH\n    return highest + lowest\n=======\n    return highest - lowest\n>>>>>>> REPLACE"
    )
    with serve(Service(lambda body: edit)) as server:
        project = repair_kit.sample_project(tmp_path)
        summary = repair_kit.repair(project, tmp_path / "run", server, test=repair_kit.UNITTEST)
    assert summary["solved"] == 1 and summary["tokens"] < 2 * ONE_CALL


@pytest.mark.slow
@pytest.mark.parametrize("allowance", [None, 150_000])
def test_tune_scores_no_prompt_by_a_thought_that_was_cut_off(tmp_path, allowance):
    labelled_kit.write_data(tmp_path, 60)  # So few are cross-validated, and the folds must replay too.
    with serve(Service(labelled_kit.knows, thinking=900)) as server:
        summary = labelled_kit.tune(tmp_path, server, generations=1, population_size=2, allowance=allowance)
    assert summary["test"]["default"]["solved"] == summary["tasks"] and not summary["errors"]
    assert summary["tuning_tokens"] <= (allowance or summary["allowance"])
    assert replay(tmp_path / "run", None).summary["test"] == summary["test"]


@pytest.mark.parametrize(
    ("answer", "advice"),
    [
        (Service(right, thinking=10**6), "reasoning"),
        (lambda body: "", "empty"),
        (lambda body: "No.", "'No.'"),
    ],
)
def test_a_run_with_no_usable_reply_stops_early_and_says_why(tmp_path, answer, advice):
    with serve(answer) as server, pytest.raises(epic.Paused, match=advice):
        solve(write_tasks(tmp_path / "tasks.jsonl", 50), tmp_path / "run", server, workers=2)
    assert len(server.requests) <= 12


@pytest.mark.slow
def test_options_reach_the_request_and_the_cache_tells_them_apart(tasks, tmp_path, empty_cache):
    choices = [{}, {}, {"reasoning_effort": "low"}, {"param": "top_p=0.5"}]
    with serve(right) as server:
        for number, options in enumerate(choices):
            solve(tasks, tmp_path / str(number), server, cache=True, limit=1, **options)
    sent = [(body.get("reasoning_effort"), body.get("top_p")) for body in server.requests]
    assert sent == [(None, None), ("low", None), (None, 0.5)]


def test_a_cap_on_n_is_used():
    with serve(Service(lambda body: "x", thinking=0, most_samples=8)) as server:
        reply = Endpoint("scripted", server.url).complete(Request((Message("user", "Hi"),), 16, 1.0, n=20))
    assert len(reply.samples) == 8


@pytest.mark.slow
@pytest.mark.parametrize(
    "cap",
    [
        refusal("You have reached your specified API usage limits."),
        refusal("Budget has been exceeded!", type="budget_exceeded"),
        refusal("Provider returned error", 402, metadata={"raw": "Key limit exceeded"}),
    ],
)
def test_a_spending_cap_pauses_and_resume_finishes(tasks, tmp_path, cap):
    with serve(lambda body: cap) as server:
        with pytest.raises(epic.Paused, match="spending cap"):
            solve(tasks, tmp_path / "run", server)
        server.answer = right
        assert epic.resume(tmp_path / "run")["solved"] == 4


@pytest.mark.slow
@pytest.mark.parametrize("finish", ["aborted", "insufficient_system_resource", "outage"])
def test_an_aborted_reply_or_an_outage_is_asked_again_within_the_budget(tasks, tmp_path, finish):
    def answer(body):
        if server.requests[1:]:
            return right(body)
        cut = completion(body, "```python\ndef add_0(x):")
        cut["choices"][0]["finish_reason"] = finish
        return Raw(502, "Bad gateway") if finish == "outage" else Raw(200, cut)

    with serve(answer) as server:
        summary = solve(tasks, tmp_path / "run", server, method="direct", limit=1, budget_tokens=5000)
    assert (summary["solved"], len(server.requests)) == (1, 2)
    assert (summary["lost_tokens"] == 0) == (finish == "outage")


def test_the_timeout_ends_a_reply_that_trickles():
    def trickle():
        connection, _ = listener.accept()
        with connection, suppress(OSError):
            connection.sendall(b"HTTP/1.1 200 OK\r\nContent-Length: 100000\r\n\r\n")
            while True:
                time.sleep(0.05)
                connection.sendall(b" ")

    with socket.create_server(("127.0.0.1", 0)) as listener:
        threading.Thread(target=trickle, daemon=True).start()
        endpoint = Endpoint("scripted", f"http://127.0.0.1:{listener.getsockname()[1]}/v1", timeout=0.3)
        with pytest.raises(CallFailed, match="--request-timeout"):
            endpoint.complete(Request((Message("user", "Hi"),), 16))


@pytest.mark.parametrize(
    "reply",
    [
        "<think>draft</think>answer",
        "draft</think>answer",
        "[THINK]draft[/THINK]answer",
        "<|channel|>analysis<|message|>draft<|end|><|start|>assistant<|channel|>final<|message|>answer",
        "analysisdraft assistantfinalanswer",
    ],
)
def test_every_mark_for_thoughts_is_read(reply):
    assert clean(reply) == "answer"


def test_a_finished_answer_in_the_reasoning_field_is_used(tasks, tmp_path):
    def answer(body):
        reply = completion(body, right(body))
        reply["choices"][0]["message"] = {"content": "", "reasoning_content": right(body)}
        return Raw(200, reply)

    with serve(answer) as server:
        assert solve(tasks, tmp_path / "run", server)["solved"] == 4


@pytest.mark.slow
def test_a_key_goes_only_to_the_address_that_it_was_given_for(tasks, tmp_path, monkeypatch):
    monkeypatch.setenv("OPENAI_API_KEY", "main-key-1234")
    monkeypatch.setenv("OTHER_KEY", "other-key-1234")
    with serve(partial(model, code="None")) as main, serve(right) as other:
        for number, given in enumerate([{}, {"api_key_env": "OTHER_KEY"}]):
            models = [{"model": "dear", "base_url": other.url, **given}]
            solve(tasks, tmp_path / str(number), main, method="direct", escalate="dear", models=models)
    assert rows(tmp_path / "1")[0]["model"] == "dear"
    assert {headers["Authorization"] for _, headers in main.visits} == {"Bearer main-key-1234"}
    assert {headers["Authorization"] for _, headers in other.visits} == {None, "Bearer other-key-1234"}


def test_prices_follow_cached_input_regions_and_tiers(tasks, tmp_path):
    def answer(body):
        reply = completion(body, right(body))
        reply["usage"]["prompt_tokens_details"] = {"cached_tokens": 50}
        return Raw(200, reply)

    with serve(answer) as server:
        prices = {"price_input": 2, "price_output": 8, "price_cached_input": 1}
        summary = solve(tasks, tmp_path / "run", server, **prices)
    assert summary["usd_uncached"] - summary["usd"] == pytest.approx(4 * 50 / 1e6)
    usual, european = (find_price("gpt-5", f"https://{host}api.openai.com/v1") for host in ("", "eu."))
    usage = Usage(1000, 1000)
    assert usual.cost(usage) < european.cost(usage) and usual.cost(usage) < usual.most(usage)
