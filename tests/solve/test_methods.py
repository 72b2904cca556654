import json
import shutil
import sys
import threading
from functools import partial

import pytest

from epic import InputError, Paused, resume
from epic.store.run import RunStore
from tests.endpoint import Raw, serve
from tests.solve.kit import model, purpose, rows, solve, write_tasks

BASELINES = ("direct", "retry", "reflexion")


def purposes(server):
    return [purpose(body) for body in server.requests]


def test_a_right_first_answer_costs_one_call(task, run):
    with serve(partial(model, code="x + N")) as server:
        summary = solve(task, run, server)
    assert purposes(server) == ["code"]
    assert (summary["solved"], summary["pass_at_1"], summary["tokens"]) == (1, 1.0, server.billed)


def test_the_search_stops_at_the_first_rewrite_that_passes(task, run):
    def answer(body):
        rewritten = "This function" in body["messages"][-1]["content"]
        return model(body, code="x + N" if rewritten else "None")

    with serve(answer) as server:
        solve(task, run, server, preset="paper", tests="auto")
    (row,) = rows(run)
    assert purposes(server) == ["code", "rewrite", "code"]
    assert (row["solved"], row["generation"], row["stop_reason"]) == (True, 1, "target")
    assert "This function" in row["prompt"]
    assert ">>> add_0(-1)\n    -1" in row["prompt"]


@pytest.mark.parametrize("mutator", ["words", "model"])
def test_every_generation_is_recorded_with_its_parents(task, run, mutator):
    with serve(partial(model, code="abs(x) + N")) as server:
        solve(task, run, server, preset="paper", mutator=mutator, mutation_probability=1.0, population_size=4)
    with RunStore.open(run) as store:
        people = {person.number: person for person in store.individuals("add/0")}
    assert [person.generation for person in people.values()] == [0] + [1] * 4 + [2] * 4 + [3] * 4
    assert {person.objectives[0] for person in people.values()} == {0.5}
    mutants = [person for person in people.values() if person.operator == "mutation"]
    assert len(mutants) == 6
    for mutant in mutants:
        parent = people[mutant.parents[0]]
        assert parent.generation == mutant.generation - 1
        assert mutant.prompt != parent.prompt
    assert purposes(server).count("mutation") == (6 if mutator == "model" else 0)


def test_the_paper_preset_generates_tests_shows_them_and_counts_repeats(task, run):
    with serve(partial(model, code="abs(x) + N")) as server:
        summary = solve(task, run, server, preset="paper", mutation_probability=0)
    assert purposes(server) == ["code", "tests", "rewrite"] + ["code"] * 5
    assert "assert add_0(-2) == -2" in server.requests[-1]["messages"][-1]["content"]
    assert summary["calls"] == 18
    assert summary["tokens"] > summary["billed_tokens"] == server.billed
    assert rows(run)[0]["generation"] == 3


def test_direct_makes_one_call_even_without_examples(tmp_path, run):
    with serve(partial(model, code="None")) as server:
        solve(write_tasks(tmp_path / "t.jsonl", 1, examples=False), run, server, method="direct")
    assert purposes(server) == ["code"]


def test_retry_resamples_one_prompt_at_a_rising_temperature(task, run):
    with serve(lambda body: model(body, code="x + N" if body["temperature"] >= 0.5 else "None")) as server:
        summary = solve(task, run, server, method="retry")
    assert [body["temperature"] for body in server.requests] == [0, 0.3, 0.4, 0.5]
    assert len({json.dumps(body["messages"]) for body in server.requests}) == 1
    assert summary["solved"] == 1


def test_reflexion_shows_the_last_attempt_its_failure_and_the_models_thoughts(task, run):
    def answer(body):
        if purpose(body) == "reflection":
            return "It drops the sign."
        reply = model(body, code="x + N" if "It drops the sign." in str(body) else "abs(x) + N")
        return reply.replace("    return", '    """Echoed."""\n    return')

    with serve(answer) as server:
        summary = solve(task, run, server, method="reflexion")
    assert purposes(server) == ["code", "reflection", "code"]
    for body in server.requests[1:]:
        assert "def add_0(x):\n    return abs(x) + 0" in body["messages"][-1]["content"]
        assert "assert add_0(-1) == -1  # returned 1" in body["messages"][-1]["content"]
    assert (summary["solved"], summary["tokens"]) == (1, server.billed)
    assert summary["tokens_by_purpose"]["reflection"] > 0


@pytest.mark.parametrize("method", ["epic", "retry", "reflexion"])
def test_generated_tests_are_paid_for_and_verify_nothing(tmp_path, run, method):
    with serve(partial(model, code="x + N")) as server:
        summary = solve(write_tasks(tmp_path / "t.jsonl", 1, examples=False), run, server, method=method)
    assert purposes(server) == ["code", "tests"]
    assert (summary["solved"], summary["verified"], rows(run)[0]["tests_passed"]) == (1, 0, 2)
    assert summary["tokens"] == server.billed


@pytest.mark.parametrize("method", ["epic", "retry", "reflexion"])
def test_no_usable_test_means_unverified(task, run, method):
    with serve(partial(model, code="x + N", tests="assert True\nassert (")) as server:
        summary = solve(task, run, server, method=method, tests="generated")
    assert (summary["verified"], summary["solved"], rows(run)[0]["stop_reason"]) == (0, 1, "no tests")


def test_code_that_fits_only_the_visible_tests_stops_the_search_and_is_unsolved(task, run):
    with serve(partial(model, code="x + N if x < 9 else 0")) as server:
        summary = solve(task, run, server)
    assert (summary["calls"], summary["verified"], summary["solved"]) == (1, 1, 0)


@pytest.mark.slow
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"preset": "paper"},
        {"mutator": "model"},
        {"escalate": "dear"},
        *({"method": m} for m in (*BASELINES, "epic", "best-of-n", "ldb", "lats")),
    ],
    ids=str,
)
def test_hidden_tests_and_references_reach_no_request(tmp_path, run, settings):
    tasks = write_tasks(tmp_path / "t.jsonl", 3)
    with serve(partial(model, code="abs(x) + N")) as server:
        solve(tasks, run, server, **settings)
    sent = json.dumps([body["messages"] for body in server.requests])
    assert "add_2" in sent
    for marker in ("HIDDEN_MARKER", "REFERENCE_MARKER", "f(7001)"):
        assert marker in tasks.read_text()
        assert marker not in sent


@pytest.mark.parametrize("tests", ["auto", "examples"])
def test_mbpp_shows_its_first_assert_only_when_asked(tmp_path, run, tests):
    asserts = ["assert add_0(31) == 31", "assert add_0(-47) == -47"]
    record = {"task_id": 11, "text": "Add 0.", "code": "def add_0(x):\n return x", "test_list": asserts}
    (tasks := tmp_path / "mbpp.jsonl").write_text(json.dumps(record))
    with serve(partial(model, code="abs(x)")) as server:
        summary = solve(tasks, run, server, tests=tests, method="epic", generations=1)
    sent = json.dumps(server.requests)
    assert (asserts[0] in sent) == bool(summary["notes"]) == (tests == "examples")
    assert asserts[1] not in sent
    assert summary["solved"] == 0


def test_a_rewriter_that_always_fails_is_an_error(task, run):
    with serve(lambda body: "" if purpose(body) == "rewrite" else model(body, code="None")) as server:
        summary = solve(task, run, server, preset="paper")
    assert summary["errors"] == 1
    assert "no usable rewrite" in rows(run)[0]["error"]
    assert rows(run)[0]["prompt"] == ""


def test_a_cut_off_rewrite_is_discarded(task, run):
    def answer(body):
        return ["Endless " * 999, "Add nothing."] if purpose(body) == "rewrite" else model(body, code="None")

    with serve(answer) as server:
        solve(task, run, server, preset="paper", tests="auto", population_size=2, generations=1)
    assert purposes(server) == ["code", "rewrite", "code"]
    assert "Endless" not in json.dumps(server.requests)


def test_a_cut_off_answer_is_reported_and_charged(task, run):
    with serve(lambda body: "def add_0(x):\n    return (" + "0 + " * 999) as server:
        summary = solve(task, run, server, method="direct", max_tokens=32)
    assert rows(run)[0]["status"] == "truncated"
    assert summary["output_tokens"] == 32


def test_one_tasks_failure_does_not_end_the_run(tmp_path, run):
    too_long = Raw(400, {"error": {"message": "too long", "code": "context_length_exceeded"}})
    with serve(lambda b: too_long if "add_1" in json.dumps(b) else model(b, code="x + N")) as server:
        summary = solve(write_tasks(tmp_path / "t.jsonl", 3), run, server)
    assert [row["solved"] for row in rows(run)] == [True, False, True]
    assert (summary["errors"], summary["pass_at_1"]) == (1, 2 / 3)


def test_tasks_generate_their_tests_at_the_same_time(tmp_path, run):
    both = threading.Barrier(2, timeout=60)

    def answer(body):
        if purpose(body) == "tests":
            both.wait()
        return model(body, code="x + N")

    with serve(answer) as server:
        assert solve(write_tasks(tmp_path / "t.jsonl", 2), run, server, tests="generated")["solved"] == 2


def test_a_fault_of_the_sandbox_is_no_verdict_and_resume_mends_it(task, run, monkeypatch):
    with serve(partial(model, code="x + N")) as server:
        with monkeypatch.context() as broken, pytest.raises(Paused, match="sandbox failed"):
            broken.setattr(sys, "executable", shutil.which("false"))
            solve(task, run, server, method="direct")
        assert not rows(run)
        assert resume(run)["solved"] == 1
    assert len(server.requests) == 1


def test_the_allowance_ends_a_search_with_its_best(task, run):
    with serve(partial(model, code="abs(x) + N")) as server:
        summary = solve(task, run, server, method="retry", allowance=400)
    assert 1 < summary["calls"] < 16
    assert summary["tokens"] <= 400
    assert (rows(run)[0]["stop_reason"], rows(run)[0]["tests_passed"]) == ("allowance", 1)


@pytest.mark.parametrize("limit", [{"allowance": 20}, {"budget_tokens": 2000}])
def test_a_hopeless_limit_is_refused_before_any_call(task, run, limit):
    with serve(model) as server, pytest.raises(InputError, match=r"--allowance|--budget-tokens"):
        solve(task, run, server, **limit)
    assert server.requests == []


def test_template_syntax_in_a_task_stays_text(tmp_path, run):
    words = "{tests} {{ 7*7 }} {% raw %} <|endoftext|>"
    (stubs := tmp_path / "mine.py").write_text(f'def add_0(x):\n    """Keep {words} as is."""\n')
    with serve(model) as server:
        solve(stubs, run, server, method="direct")
    assert words in server.requests[0]["messages"][-1]["content"]


def test_a_stub_file_and_its_own_tests_give_a_working_module(tmp_path, run):
    stubs, tests = tmp_path / "mine.py", tmp_path / "test_mine.py"
    stubs.write_text('SIZE = 3\n\ndef add_2(x):\n    """Add two."""\n\ndef add_5(x):\n    """Add five."""\n')
    tests.write_text("from mine import add_2\n\ndef test_two():\n    assert add_2(-1) == 1\n")
    with serve(partial(model, code="x + N")) as server:
        summary = solve(stubs, run, server, tests=tests)
        with pytest.raises(InputError, match="overwrite"):
            solve(stubs, tmp_path, server)
    assert [row["status"] for row in rows(run)] == ["verified", "unverified"]
    assert summary["pass_at_1"] is None
    exec((run / "mine.py").read_text(), module := {})
    assert (module["add_2"](1), module["add_5"](1), module["SIZE"]) == (3, 6, 3)
