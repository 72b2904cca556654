"""What every tuning needs, tried on the prompts for repairs and for code."""

import json
import re
from functools import partial
from types import SimpleNamespace

import pytest

import epic
from epic.repair.templates import Templates
from epic.runs.pool import ResourcePool
from epic.store.run import RunStore
from epic.tune.plan import TunePlan
from epic.tune.settings import TuneSettings
from tests.endpoint import serve
from tests.repair import kit
from tests.solve import kit as solve_kit

pytestmark = pytest.mark.slow

SMALL = {"model": "scripted", "cache": False, "generations": 2, "population_size": 4}
THRIFTY = {"calls": 2, "mutator": "shorten", "generations": 3}


def fixer(body, rewrite="Mind the sign."):
    """Fixes two functions in three, whatever the wording. So only thrift can win."""
    if kit.asked(body).startswith("A language model"):
        return rewrite
    n = int(["0", *re.findall(r"def add_(\d+)", kit.asked(body))][-1])  # A prompt may show too little.
    return kit.block(f"y = x + {n}" if n % 3 else "y = x")


def tune(source, out, server, **settings):
    """So few items can vouch only for a wide margin."""
    return epic.tune_templates(source, out, **SMALL | {"margin": 0.6, "base_url": server.url} | settings)


def outputs(run):
    return {path.name: path.read_text() for path in run.iterdir() if path.suffix in (".toml", ".jsonl")}


@pytest.fixture(scope="module")
def tuned(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tuned")
    bugs = kit.write_bugs(folder, 20)
    with pytest.MonkeyPatch.context() as patch, serve(fixer) as server:
        patch.setenv("EPIC_VOCABULARY", "bytes")
        yield bugs, folder / "run", tune(bugs, folder / "run", server, **THRIFTY), server


def test_the_winner_is_cheaper_on_unseen_bugs_and_repairs_take_it(tuned, tmp_path):
    bugs, run, summary, _ = tuned
    default, winner = summary["test"]["default"], summary["test"]["winner"]
    assert summary["improved"] and winner["solved"] == default["solved"] == summary["solved"] > 0
    assert summary["test"]["saving"][0] == pytest.approx(1 - winner["tokens"] / default["tokens"])
    assert summary["tokens"] == summary["tuning_tokens"] + default["tokens"] + winner["tokens"]
    assert all(Templates.load(run / template["file"]) for template in summary["templates"])
    row = next(row for row in solve_kit.rows(run) if row["solved"])
    with serve(fixer) as server:
        again = kit.repair(
            bugs,
            tmp_path,
            server,
            templates=run / "templates.toml",
            task=row["task_id"],
            patches=1,
            allowance=10**6,
        )
    assert again["tokens"] == row["tokens"] < row["default"]["tokens"]


def test_the_test_split_meets_two_templates_after_the_search_and_no_fix_is_sent(tuned):
    _, run, summary, server = tuned
    with RunStore.open(run, read_only=True) as store:
        test, scopes = (
            store.get("run", "splits")["test"],
            [call.scope.split() for call in store.ledger.calls()],
        )
    in_test = [scope[-1] in test for scope in scopes]
    assert in_test == sorted(in_test) and len(test) == summary["tasks"] == 12
    assert len({scope[0] for scope in scopes if scope[-1] in test}) == 2
    shown = {n for body in server.requests for n in re.findall(r"x \+ (\d+)  # FIX_MARKER", kit.asked(body))}
    assert not {f"add/{n}" for n in shown} & set(test)


def test_a_paused_tuning_resumes_and_replays_to_the_same_files(tuned, tmp_path):
    bugs, run, summary, server = tuned
    with pytest.raises(epic.Paused):
        tune(
            bugs, tmp_path, server, **THRIFTY, workers=1, budget_tokens=summary["billed_tokens"] // 2 + 20_000
        )
    resumed = epic.resume(tmp_path, budget_tokens=10**8, workers=3)
    assert outputs(tmp_path) == outputs(run) and resumed["billed_tokens"] == summary["billed_tokens"]
    asked = len(server.requests)
    shown = kit.invoke("replay", tmp_path, "--out", tmp_path / "again")
    assert outputs(tmp_path / "again") == outputs(run) and len(server.requests) == asked
    assert "paired 95% interval" in shown.stdout and "pays for itself" in shown.stdout


def test_the_default_is_kept_if_nothing_beats_it(tuned, tmp_path):
    with serve(lambda body: kit.block("y = x")) as server:
        summary = tune(
            tuned[0], tmp_path, server, selection="nsga2", calls=1, mode="function", without="reflect"
        )
    assert not summary["improved"] and summary["test"]["payback"] is None
    assert Templates.load(tmp_path / "templates.toml") == Templates.load()
    assert "nothing beat the default" in kit.invoke("resume", tmp_path).stdout


def test_a_model_that_can_never_rewrite_is_an_error_and_not_a_result(tuned, tmp_path):
    with (
        serve(lambda body: kit.block("y = x")) as server,
        pytest.raises(epic.InputError, match="rewrites was usable"),
    ):
        tune(tuned[0], tmp_path, server, calls=1, mutator="reflect", generations=1)
    assert not (tmp_path / "templates.toml").exists()


def test_the_allowance_bounds_the_search_or_is_refused_at_once(tuned, tmp_path):
    settings = {"calls": 1, "generations": 99, "max_tokens": 16}
    # Templates that shrank to nothing would make the allowance last for ever.
    with serve(lambda body: fixer(body) if body.get("n", 1) > 4 else "No.") as server:
        with pytest.raises(epic.InputError, match="does not cover one generation"):
            tune(tuned[0], tmp_path, server, allowance=1000, **settings)
        assert not server.requests
        summary = tune(tuned[0], tmp_path, server, allowance=24_000, **settings)
    assert summary["search_stop"] == "allowance" and 8000 < summary["tuning_tokens"] <= 24_000
    assert summary["templates"][0]["validation"] and not summary["unvalidated"]


def test_templates_that_lose_a_placeholder_or_copy_a_fix_are_refused(tuned):
    plan = TunePlan.read(str(tuned[0]), TuneSettings())
    n = plan.splits.training[0].removeprefix("add/")
    with ResourcePool() as pool, plan.workload(SimpleNamespace(can_prefill=False), None, pool) as workload:
        edited = partial(workload.default.with_text, "initiation.code:infill")
        assert workload.accepts(edited("Look:\n{code}"))
        assert not workload.accepts(edited("Look."))
        assert not workload.accepts(edited("{code} {secret}"))
        assert not workload.accepts(edited(f"Try y=x+{n} # FIX_MARKER in {{code}}"))
        default = workload.default
        project = workload.templates(
            type(default)(default.sections, (*default.settings[:-1], ("examples", "training")))
        )
    assert len(project.examples) == 3
    assert {example.function.replace("_", "/") for example in project.examples} <= set(plan.splits.training)


def test_a_template_for_writing_code_is_tuned_without_showing_tests(tmp_path):
    tasks = solve_kit.write_tasks(tmp_path / "tasks.jsonl", 20)

    def writer(body):
        n = re.findall(r"add_(\d+)", kit.asked(body))[-1]
        return kit.block(f"def add_{n}(x):\n    return x + {n if int(n) % 2 else -1}")

    with serve(writer) as server:
        tuning = tune(tasks, tmp_path / "tune", server, mutator="shorten")
        assert not re.search("MARKER|7001", json.dumps(server.requests))
        template = tmp_path / "tune" / "templates.toml"
        before, after = (
            solve_kit.solve(tasks, tmp_path / str(bool(file)), server, method="direct", templates=file)
            for file in (None, template)
        )
        with pytest.raises(epic.InputError, match="Give it to `epic solve`"):
            Templates.load(template)
        with pytest.raises(epic.InputError, match="--calls applies to bugs"):
            tune(tasks, tmp_path / "other", server, calls=1)
    assert (
        tuning["improved"]
        and after["solved"] == before["solved"] == 10
        and after["tokens"] < before["tokens"]
    )
    assert "tuned on the tests of 8 of these tasks" in after["notes"][0]
    assert kit.invoke("replay", tmp_path / "tune").exit_code == 0
