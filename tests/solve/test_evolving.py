"""The method `epic`, against a scripted endpoint, and a scripted model whose replies can be started."""

import json
from functools import partial

import pytest

import epic
from epic.core.calls import Reply, Sample, Usage
from epic.store.run import RunStore
from tests.endpoint import Raw, serve
from tests.repair.kit import invoke
from tests.solve import kit
from tests.solve.kit import endpoint_options, model, purpose, rows, write_tasks

solve = partial(kit.solve, method="epic")
ONE_EXAMPLE = (
    'def add_0(x: int):\n    """Take x, compute and return it.\n\n    >>> add_0(1)\n    1\n    """\n'
)


def stub_file(folder, text=ONE_EXAMPLE):
    (path := folder / "mine.py").write_text(text)
    return path


def in_turn(*calls):
    """Each call's samples return these expressions. The last call's are repeated."""
    turns = iter(calls)
    return lambda body: [model(body, code=code) for code in next(turns, calls[-1])]


def lineage(run, task_id="add/0"):
    with RunStore.open(run) as store:
        return store.individuals(task_id)


def test_a_failed_answer_is_followed_by_mutants_with_several_samples_a_call(task, run):
    with serve(partial(model, code="abs(x) + N")) as server:
        solve(task, run, server, mutation_probability=1.0, population_size=3, without="early-stop")
    first, *later = server.requests
    assert {purpose(body) for body in server.requests} == {"code"}
    assert (first.get("n", 1), first["temperature"]) == (1, 0)
    assert 1 < later[0]["n"] < later[-1]["n"] <= 16
    assert "Keep it short" in str(later[0]) and "Keep it short" not in str(later[1])
    people = {person.number: person for person in lineage(run)}
    mutants = [person for person in people.values() if person.operator == "mutation"]
    assert mutants
    for mutant in mutants:
        assert people[mutant.parents[0]].generation == mutant.generation - 1
    assert len({person.prompt.section("description").text for person in people.values()}) > 3
    assert (rows(run)[0]["verified"], rows(run)[0]["tests_passed"]) == (False, 1)


def test_long_replies_are_drawn_one_at_a_time(task, run):
    with serve(lambda body: "Let me think. " * 200 + model(body, code="None")) as server:
        solve(task, run, server)
    assert {body.get("n", 1) for body in server.requests} == {1}


def test_a_server_that_gives_one_sample_a_call_is_asked_for_no_more_batches(task, run):
    with serve(lambda body: [model(body, code="None")]) as server:
        solve(task, run, server)
    first, second, *rest = (person.evidence["samples"] for person in lineage(run))
    assert (first, set(rest)) == (1, {1}) and second > 1


def test_the_estimate_bounds_batches_that_run_far_longer_than_the_first_answer(task, run):
    with serve(lambda body: "No. " * (2000 if body["temperature"] else 1)) as server:
        options = ("solve", task, "--method", "epic", "--dry-run", "--json", *endpoint_options(server))
        most = json.loads(invoke(*options).stdout)["tokens"][1]
        assert most / 2 < solve(task, run, server, budget_tokens=most + 2000)["tokens"] <= 1.05 * most


def test_a_refused_later_call_keeps_the_best_so_far(tmp_path, run):
    turns = in_turn(["0"], ["x"] + ["0"] * 15)
    refusal = Raw(400, {"error": {"code": "context_length_exceeded"}})
    with serve(lambda body: refusal if len(server.requests) > 2 else turns(body)) as server:
        solve(stub_file(tmp_path), run, server)
    assert (rows(run)[0]["status"], rows(run)[0]["stop_reason"]) == ("verified", "refused")


def test_equal_prompts_in_a_generation_are_sent_once(task, run):
    with serve(partial(model, code="None")) as server:
        solve(task, run, server, mutation_probability=0, population_size=6, without=["brevity", "early-stop"])
    assert [person.generation for person in lineage(run)] == [0, 1, 2, 3]
    assert len({body["seed"] for body in server.requests[1:]}) == 3


def test_a_search_that_passes_no_more_tests_gives_up(task, run):
    with serve(partial(model, code="None")) as server:
        solve(task, run, server, generations=50, patience=1)
    assert (rows(run)[0]["stop_reason"], lineage(run)[-1].generation) == ("stalled", 2)


@pytest.mark.parametrize(("without", "chosen", "calls"), [((), "x", 3), ("agreement", "x * x", 2)])
def test_agreement_chooses_among_programs_that_pass_the_one_example(tmp_path, run, without, chosen, calls):
    with serve(in_turn(["0"], ["x * x", "x"] + ["0"] * 14, ["x + N", "x - N"] + ["0"] * 14)) as server:
        solve(stub_file(tmp_path), run, server, without=without)
    (row,) = rows(run)
    assert row["completion"].endswith(f"return {chosen}\n")
    assert (row["calls"], row["verified"]) == (calls, True)


def test_a_program_that_nothing_confirms_is_kept_after_two_more_calls(tmp_path, run):
    with serve(in_turn(["0"], ["x"] + ["0"] * 15, ["0"] * 16)) as server:
        solve(stub_file(tmp_path), run, server, generations=9, patience=9)
    assert [rows(run)[0][name] for name in ("calls", "verified", "stop_reason")] == [4, True, "target"]


def test_wrong_generated_tests_do_not_outvote_programs_that_agree(tmp_path, run):
    tests = "assert add_0(2) == 2\nassert add_0(-2) == 2\nassert add_0(-3) == -3\nassert add_0(5) == 6"
    turns = in_turn(["abs(x)"], ["x", "x + N", "x - N", "N + x", "None"] * 4)
    with serve(lambda body: tests if purpose(body) == "tests" else turns(body)) as server:
        summary = solve(write_tasks(tmp_path / "t.jsonl", 1, examples=False), run, server)
    assert (summary["solved"], summary["verified"], rows(run)[0]["stop_reason"]) == (1, 0, "settled")


@pytest.mark.parametrize(
    ("stub", "reply", "passed"),
    [
        (
            ONE_EXAMPLE.replace("    1\n", "    1\n    >>> add_0(1)\n    2\n"),
            "def add_0(x):\n    return x",
            1,
        ),
        (ONE_EXAMPLE, "def add_0(x):\n    return x + nothing", 0),
        (ONE_EXAMPLE, "I cannot.", 0),
    ],
    ids=["contradictory examples", "no program runs", "no program"],
)
def test_a_hopeless_task_ends_unverified_with_its_best_attempt(tmp_path, run, stub, reply, passed):
    with serve(lambda body: reply) as server:
        solve(stub_file(tmp_path, stub), run, server)
    (row,) = rows(run)
    assert (row["status"], row["tests_passed"], row["error"]) == ("unverified", passed, "")
    assert (reply in row["completion"]) == reply.startswith("def")


@pytest.mark.parametrize(("without", "solved"), [((), 1), ("imports", 0)])
def test_a_missing_import_is_shown_in_later_prompts_and_stays_with_the_code(task, run, without, solved):
    with serve(partial(model, code="floor(x) + N")) as server:
        assert solve(task, run, server, without=without)["solved"] == solved
    shown = ["from math import floor" in str(body) for body in server.requests]
    assert shown[:2] == [False, bool(solved)]
    assert ("from math import floor" in rows(run)[0]["completion"]) == bool(solved)


def test_no_call_is_split_or_passes_the_allowance(task, run):
    with serve(partial(model, code="None")) as server:
        summary = solve(task, run, server, allowance=700, max_tokens=50, without="early-stop")
    assert summary["calls"] == len(lineage(run)) > 2
    assert summary["tokens"] <= 700
    assert rows(run)[0]["stop_reason"] == "allowance"


class Starter:
    """Its first reply is wrong. Its others need `length` tokens, and are right unless they must be brief."""

    name = identity = "starter"
    can_prefill = is_small = in_process = True
    context = None

    def __init__(self, length):
        self.length, self.requests, self.adaptations = length, [], {}

    def count(self, request):
        return 100

    bound = count

    def complete(self, request):
        self.requests.append(request)
        if request.prefill.endswith("return") or not request.temperature:
            text = " None" if request.temperature else "\n    return None"
            return Reply((Sample(text),) * request.n, Usage(100, 10 * request.n))
        cut = request.max_tokens < self.length
        sample = Sample("\n    return (" if cut else "\n    return x", cut)
        return Reply((sample,) * request.n, Usage(100, min(self.length, request.max_tokens) * request.n))


def test_started_replies_are_trimmed_until_most_are_cut_off(task, run, monkeypatch):
    starter = Starter(length=100)
    monkeypatch.setattr("epic.runs.pool.ResourcePool.model", lambda *_: starter)
    summary = epic.solve_tasks(task, run, method="epic", cache=False, generations=6, patience=6)
    assert starter.requests[1].prefill.endswith('"""\n    return')
    free = [request.max_tokens for request in starter.requests if not request.prefill.endswith("return")]
    assert free == [256, 64, 128]
    assert summary["solved"] == 1


def test_the_choice_after_each_call_is_recorded(task, run):
    with serve(in_turn(["None"], ["abs(x)"] * 16, ["x"] * 16)) as server:
        summary = solve(task, run, server)
    with RunStore.open(run) as store:
        choices = store.get("choices", "add/0")
    assert [choices["completions"][code].split()[-1] for _, code in choices["steps"]] == [
        "None",
        "abs(x)",
        "x",
    ]
    assert choices["steps"][-1][0] == summary["tokens"]
    assert choices["completions"][-1] == json.loads((run / "samples.jsonl").read_text())["completion"]
