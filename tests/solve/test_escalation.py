import csv
import json

import pytest

import epic
from epic import InputError, Paused
from epic.runs.runner import replay
from epic.store.run import RunStore
from tests.endpoint import Raw, serve
from tests.repair.kit import invoke
from tests.solve.kit import endpoint_options, model, purpose, rows, solve, write_tasks


@pytest.fixture
def tasks(tmp_path):
    return write_tasks(tmp_path / "tasks.jsonl", 2)


def two_models(body):
    """The cheap one can do task 0 alone."""
    return model(body, code="x + N" if body["model"] == "dear" or "add_0" in str(body) else "abs(x) + N")


def asked(server, name):
    return [body for body in server.requests if body["model"] == name]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["epic", "direct", "retry"])
def test_only_unverified_tasks_reach_the_dearer_model_with_an_allowance_of_their_own(tasks, run, method):
    with serve(two_models) as server:
        summary = solve(tasks, run, server, escalate="dear", method=method, allowance=400, max_tokens=40)
    (request,) = asked(server, "dear")
    assert "add_1" in str(request)
    assert [(row["model"], row["escalated"]) for row in rows(run)] == [("scripted", False), ("dear", True)]
    assert (summary["solved"], summary["escalated"], summary["tokens"]) == (2, 1, server.billed)
    assert sum(row["tokens"] for row in rows(run)) == server.billed
    with RunStore.open(run) as store:
        *earlier, last = store.individuals("add/1")
    assert (last.operator, last.number) == ("escalation", rows(run)[1]["individual"])
    assert last.parents[0] in [one.number for one in earlier]
    assert replay(run, None).summary["solved"] == 2


@pytest.mark.parametrize(
    "failure", ["None", Raw(400, {"error": {"code": "context_length_exceeded"}})], ids=["worse", "error"]
)
def test_the_first_answer_stays_if_the_dearer_model_does_worse(tasks, run, failure):
    def answer(body):
        if body["model"] != "dear":
            return two_models(body)
        return failure if isinstance(failure, Raw) else model(body, code=failure)

    with serve(answer) as server:
        solve(tasks, run, server, escalate="dear", method="direct")
    assert [rows(run)[1][name] for name in ("model", "escalated", "tests_passed")] == ["scripted", True, 1]


def test_with_no_examples_the_dearer_answer_wins_unless_it_is_no_program(tmp_path, run):
    def answer(body):
        return "Sorry." if body["model"] == "dear" and "add_0" in str(body) else model(body, code="x + N")

    with serve(answer) as server:
        solve(
            write_tasks(tmp_path / "t.jsonl", 2, examples=False),
            run,
            server,
            escalate="dear",
            method="direct",
        )
    assert [row["model"] for row in rows(run)] == ["scripted", "dear"]


def test_the_estimate_prices_the_rewriter(tasks, tmp_path):
    (config := tmp_path / "c.toml").write_text(
        '[[models]]\nmodel = "dear"\nprice_input = 9\nprice_output = 9'
    )
    options = ("--preset", "paper", "--rewriter", "dear", "--price-input", 0, "--price-output", 0)
    with serve(two_models) as server:
        said = invoke(
            "solve", tasks, "--config", config, *options, *endpoint_options(server), "--dry-run", "--json"
        )
    low, high = json.loads(said.stdout)["usd"]
    assert low == 0 < high


@pytest.mark.slow
def test_each_model_has_its_own_address_and_price_under_one_budget(tasks, run):
    with serve(two_models) as cheap, serve(two_models) as dear:
        models = [{"model": "dear", "base_url": dear.url, "price_input": 100, "price_output": 100}]
        settings = {"escalate": "dear", "models": models, "price_input": 1, "price_output": 1}
        with pytest.raises(Paused, match="budget"):
            solve(tasks, run, cheap, budget_usd=0.05, **settings)
        assert dear.requests == []
        summary = epic.resume(run, budget_usd=1)
    assert (summary["solved"], len(dear.requests), asked(cheap, "dear")) == (2, 1, [])
    assert summary["usd"] == pytest.approx((cheap.billed + 100 * dear.billed) / 1e6)


@pytest.mark.slow
def test_an_unknown_price_is_no_figure_and_no_cap(tasks, run):
    with serve(two_models) as server:
        settings = {"escalate": "dear", "price_input": 1, "price_output": 1}
        with pytest.raises(InputError, match="needs a price for dear"):
            solve(tasks, run, server, budget_usd=1, **settings)
        assert server.requests == []
        assert solve(tasks, run, server, **settings)["usd"] is None


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"model": "dear", "base_url": "http://me:secret@localhost/v1"}, "no credentials"),
        ({"model": "dear", "price_input": 1}, "together"),
        ({"model": "dear", "price": 1}, "price"),
        ({"model": "dera"}, "dera"),
    ],
)
def test_a_bad_entry_for_a_model_is_named(tasks, run, entry, message):
    with serve(two_models) as server, pytest.raises(InputError, match=message) as error:
        solve(tasks, run, server, escalate="dear", models=[entry])
    assert "secret" not in str(error.value)


@pytest.mark.slow
@pytest.mark.parametrize("settings", [{"preset": "paper"}, {"method": "epic", "mutator": "model"}], ids=str)
def test_a_cheaper_model_does_all_the_rewriting_and_nothing_else(tasks, run, settings):
    with serve(two_models) as server:
        summary = solve(tasks, run, server, rewriter="cheap", **settings)
    assert {purpose(body) for body in asked(server, "cheap")} in ({"rewrite"}, {"mutation"})
    assert {purpose(body) for body in asked(server, "scripted")} <= {"code", "tests"}
    assert summary["billed_tokens"] == server.billed
    assert replay(run, None).summary["tokens"] == summary["tokens"]


@pytest.mark.slow
def test_the_estimate_and_the_closing_table_cover_the_dearer_model(tasks, run):
    with serve(two_models) as server:
        options = ("solve", tasks, "--out", run, *endpoint_options(server))
        alone, both = (
            json.loads(invoke(*options, *more, "--dry-run", "--json").stdout)["tokens"]
            for more in ((), ("--escalate", "dear"))
        )
        assert "escalated 1 to dear" in invoke(*options, "--escalate", "dear").stdout
    assert both == [alone[0], 2 * alone[1]]


@pytest.mark.slow
def test_a_study_can_vary_escalation(tasks, run, tmp_path):
    (study := tmp_path / "study.toml").write_text('tasks = "tasks.jsonl"\n[vary]\nescalate = ["dear"]\n')
    with serve(two_models) as server:
        epic.run_sweep(study, run, model="scripted", base_url=server.url, cache=False)
    with (run / "results.csv").open() as file:
        assert [row["verified"] for row in csv.DictReader(file)] == ["1", "2"]
    assert replay(run, None).summary["billed_tokens"] == server.billed
