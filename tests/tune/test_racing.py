"""The default search, on a user's own prompt, on tasks and on a project's bugs."""

import json
import re
import shutil

import pytest

import epic
from epic.runs.runner import replay
from tests.endpoint import serve
from tests.repair import kit as repair_kit
from tests.solve import kit as solve_kit
from tests.tune.labelled_kit import PROMPT, knows, needs_examples, said, tune, write_data

pytestmark = pytest.mark.slow

SMALL = {"generations": 2, "population_size": 4}


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    with pytest.MonkeyPatch.context() as patch, serve(needs_examples) as server:
        patch.setenv("EPIC_VOCABULARY", "bytes")
        yield folder, tune(folder, server, workers=16, **SMALL), server


def test_the_winner_is_validated_and_renders_to_just_what_was_sent(tuned):
    folder, summary, server = tuned
    assert (summary["test"]["default"]["solved"], summary["test"]["winner"]["solved"]) == (
        0,
        summary["tasks"],
    )
    rows = solve_kit.rows(folder / "run")
    assert len(rows) == summary["tasks"] and summary["tuning_tokens"] <= summary["allowance"]
    number = re.search(r"item \d+", json.dumps(rows[0]))[0]
    messages = epic.render_prompt(folder / "run/templates.toml", {"Number": number})
    assert messages in [body["messages"] for body in server.requests]
    assert {"most-accurate.toml", "cheapest.toml"} < {path.name for path in (folder / "run").iterdir()}


def test_no_item_is_its_own_example_and_examples_come_from_training(tuned):
    folder, _, server = tuned
    tested = {re.search(r"item \d+", json.dumps(row))[0] for row in solve_kit.rows(folder / "run")}
    asked = [re.findall(r"item \d+", said(body)) for body in server.requests if "<instr" not in said(body)]
    assert any(items[1:] for items in asked)
    assert not any({items[-1], *tested} & set(items[:-1]) for items in asked)


def test_workers_and_a_pause_change_nothing_and_the_estimate_is_near(tuned):
    folder, summary, server = tuned
    with pytest.raises(epic.Paused):
        tune(folder, server, "paused", workers=1, budget_tokens=summary["tokens"] * 3 // 4, **SMALL)
    resumed = epic.resume(folder / "paused", budget_tokens=10**7, workers=5)
    assert (
        resumed["templates"] == summary["templates"] == replay(folder / "paused", None).summary["templates"]
    )
    options = ("--data", folder / "data.csv", "--label", "Parity", *solve_kit.endpoint_options(server))
    sizes = ("--generations", 2, "--population-size", 4, "--dry-run", "--json")
    low, high = json.loads(repair_kit.invoke("tune", folder / "prompt.txt", *options, *sizes).stdout)[
        "tokens"
    ]
    assert high < 3 * low and low / 3 < summary["tokens"] < 3 * high


def test_the_default_stands_if_what_won_in_training_is_worse_on_validation(tmp_path):
    def answer(body):
        item = int(re.findall(r"item (\d+)", said(body))[-1])
        is_default = said(body) == PROMPT.format(Number=f"item {item}").strip()
        return knows(body) if is_default == (item >= 100) else "No idea."

    write_data(tmp_path)
    held_out = "".join(f"item {n},{('even', 'odd')[n % 2]}\n" for n in range(100, 130))
    (tmp_path / "validation.csv").write_text(f"Number,Parity\n{held_out}")
    with serve(answer) as server:
        summary = tune(tmp_path, server, validation_data=tmp_path / "validation.csv", **SMALL)
    assert summary["templates"][1]["training"]["solved"] > 0 and not summary["improved"]


def test_a_spreadsheets_file_gives_the_clean_files_result(tuned, tmp_path):
    folder, summary, server = tuned
    clean = (folder / "data.csv").read_text()
    write_data(
        tmp_path,
        text="\ufeffMy numbers;\r\n;\r\n"
        + clean.upper()[:14].replace(",", ";")
        + clean[14:].replace(",", ";")
        + ";\n",
    )
    assert tune(tmp_path, server, **SMALL)["test"] == summary["test"]


@pytest.mark.parametrize(
    ("prompt", "count", "message"),
    [("Is {Numbr} odd?", 60, "Numbr"), ("Is {Number} {Parity}?", 60, "Parity"), (PROMPT, 5, "rows")],
)
def test_bad_input_costs_no_call(tmp_path, prompt, count, message):
    write_data(tmp_path, count)
    (tmp_path / "prompt.txt").write_text(prompt)
    with serve(knows) as server, pytest.raises(epic.InputError, match=message):
        tune(tmp_path, server)
    assert not server.requests


def test_a_users_metric_scores_and_its_feedback_reaches_reflection(tmp_path, monkeypatch):
    (tmp_path / "marks.py").write_text("def half(reply, label):\n    return 0.5, 'FEEDBACK'\n")
    monkeypatch.chdir(tmp_path)
    with serve(knows) as server:
        summary = tune(tmp_path, server, metric="marks:half", mutator="reflect", **SMALL)
    assert summary["test"]["default"]["solved"] == summary["tasks"] / 2
    assert any("FEEDBACK" in said(body) for body in server.requests)


def test_a_study_can_sweep_a_users_prompt(tuned, tmp_path):
    folder, summary, server = tuned
    base = 'data = "data.csv"\nlabel = "Parity"\ngenerations = 2\npopulation_size = 4'
    (study := folder / "study.toml").write_text(f'job = "tune"\ntasks = "prompt.txt"\n[base]\n{base}')
    found = epic.run_sweep(study, tmp_path, model="scripted", base_url=server.url, cache=False)
    assert (found["solved"], found["tokens"]) == (summary["solved"], summary["tokens"])


def test_tasks_get_a_sequence_of_forms_that_solve_different_ones(tmp_path):
    def writer(body):
        n, brief = int(re.findall(r"add_(\d+)", said(body))[-1]), "Keep it short" in said(body)
        return repair_kit.block(f"def add_{n}(x):\n    return x + {n if n % 2 == brief else -1}")

    tasks = solve_kit.write_tasks(tmp_path / "tasks.jsonl", 40)
    with serve(writer) as server:
        settings = {"model": "scripted", "base_url": server.url, "cache": False}
        summary = epic.tune_templates(tasks, tmp_path / "run", **settings, **SMALL)
        assert not re.search("MARKER|7001", json.dumps(server.requests))
        template = tmp_path / "run/templates.toml"
        after = solve_kit.solve(tasks, tmp_path / "after", server, templates=template, generations=1, limit=4)
    assert summary["test"]["winner"]["solved"] < summary["test"]["sequence"]["solved"] == summary["tasks"]
    assert after["solved"] == 4


def test_a_trial_on_a_projects_bug_is_the_repair_that_a_user_would_run(tmp_path):
    (project := tmp_path / "project").mkdir()
    numbers = range(1, 21)
    code = "".join(f"def add_{n}(x):\n    return x + {n}\n\n\n" for n in numbers)
    (project / "sums.py").write_text(code)
    checks = "".join(f"    def test_{n}(self):\n        assert sums.add_{n}(7) == {n + 7}\n" for n in numbers)
    (project / "test_sums.py").write_text(
        f"import unittest\nimport sums\n\nclass T(unittest.TestCase):\n{checks}"
    )

    def fixer(body):
        n = re.search(r"add_(\d+)", said(body))
        return repair_kit.block(f"def add_{n[1]}(x):\n    return x + {n[1]}") if n else "Mind the sign."

    before = repair_kit.snapshot(project)
    with serve(fixer) as server:
        settings = {"model": "scripted", "base_url": server.url, "cache": False, "test": repair_kit.UNITTEST}
        settings |= {"limit": 20, "generations": 1, "population_size": 2}
        summary = epic.tune_templates(project, tmp_path / "run", **settings)
        with pytest.raises(epic.InputError, match="a tuning of another project"):
            epic.tune_templates(
                shutil.copytree(project, tmp_path / "other/project"), tmp_path / "run", **settings
            )
        assert not any("said to be" in said(body) for body in server.requests)
        row = solve_kit.rows(tmp_path / "run")[0]
        given = {"templates": tmp_path / "run/templates.toml", "task": row["task_id"], "location": "hidden"}
        again = repair_kit.repair(tmp_path / "run/bugs.jsonl", tmp_path / "again", server, **given)
    assert sum(summary["splits"].values()) == 20 and repair_kit.snapshot(project) == before
    count = summary["tasks"]
    assert summary["by_origin"] == {"injected": {"bugs": count, "solved": count, "default_solved": count}}
    assert (again["solved"], again["tokens"]) == (1, row["tokens"])
    assert replay(tmp_path / "run", None).summary["test"] == summary["test"]


def test_a_model_that_repeats_the_instruction_is_not_asked_on_and_on(tmp_path):
    def repeats(body):
        return PROMPT.splitlines()[0] if "<instruction>" in said(body) else "Hard to say."

    with serve(repeats) as server:
        summary = tune(tmp_path, server, mutator="reflect", without=["crossover"], population_size=2)
    assert summary["rewrites"]["asked"] <= 8 and summary["search_stop"] == "nothing new"


def needs_steps(body):
    return f"It is odd or even.\nFinal answer: {knows(body)}" if "steps" in said(body) else "Hard to say."


@pytest.mark.parametrize(
    ("settings", "reasons"),
    [
        ({"metric": "contains"}, True),
        ({"metric": "exact"}, False),
        ({"metric": "f1", "max_tokens": 32}, False),
    ],
)
def test_the_model_may_reason_first_where_the_metric_and_the_reply_limit_allow_it(
    tmp_path, settings, reasons
):
    with serve(needs_steps) as server:
        summary = tune(tmp_path, server, without=["reflect"], generations=1, **settings)
    assert summary["improved"] == reasons == any("steps" in said(body) for body in server.requests)


def test_a_prompt_that_ends_in_a_cue_may_reason_and_tuning_its_winner_again_spoils_no_steps(tmp_path):
    write_data(tmp_path)
    (tmp_path / "prompt.txt").write_text("Say whether it is even or odd.\n\nNumber: {Number}\nAnswer:")
    settings = {"metric": "contains", "without": ["reflect"], "generations": 2}
    with serve(needs_steps) as server:
        assert tune(tmp_path, server, **settings)["improved"]
        given = {"model": "scripted", "base_url": server.url, "cache": False, "label": "Parity"}
        winner, data = tmp_path / "run/templates.toml", tmp_path / "data.csv"
        epic.tune_prompt(winner, tmp_path / "again", data=data, **given, **settings)
    for body in (one for one in server.requests if "steps" in said(one)):
        assert not body.get("stop") and said(body).count("item ") == said(body).count("short steps") == 1
