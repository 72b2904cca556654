"""Telling programs apart, and giving up, for the default method and its baseline alike."""

import re

import pytest

from epic.runs.runner import replay
from tests.endpoint import serve
from tests.solve.kit import model, purpose, rows, solve
from tests.solve.test_evolving import in_turn, stub_file

pytestmark = pytest.mark.parametrize("method", ["forms", "best-of-n"])


def asked(body):
    return re.search(r"`add_0\((\d+)\)` return\?\nA: (\d+)\nB: (\d+)", body["messages"][-1]["content"])


def returned(run):
    return rows(run)[0]["completion"].rpartition("return ")[2].strip()


@pytest.mark.parametrize(("confirm", "calls"), [(False, 1), (True, 2)])
def test_a_first_answer_that_passes_gets_a_second_opinion_on_request(tmp_path, run, method, confirm, calls):
    with serve(lambda body: model(body, code="x")) as server:
        solve(stub_file(tmp_path), run, server, method=method, confirm=confirm)
    assert [body.get("n", 1) for body in server.requests] == [1] * calls


def test_a_first_answer_that_others_contradict_is_outvoted(tmp_path, run, method):
    with serve(in_turn(["x * x"], ["x"], ["x + N"] * 16)) as server:
        solve(stub_file(tmp_path), run, server, method=method, confirm=True)
    assert (returned(run), rows(run)[0]["stop_reason"]) == ("x", "settled")


@pytest.mark.parametrize(
    ("answer", "without", "chosen", "questions"),
    [
        (lambda x, a, b: "A" if a == x else "The answer is B.", (), "x", 2),
        (lambda x, a, b: "B" if a == x else "A", (), "x * x", 1),
        (lambda x, a, b: "B", (), "x * x", 2),
        (lambda x, a, b: "Neither.", (), "x * x", 1),
        (None, "questions", "x * x", 0),
    ],
    ids=["for the rival", "for the leader", "always the last", "no letter", "not asked"],
)
def test_a_tie_goes_to_the_rival_if_the_model_picks_its_value_in_both_orders(
    tmp_path, run, method, answer, without, chosen, questions
):
    turns = in_turn(["x * x"], ["x"], ["0"] * 16)
    with serve(lambda body: answer(*asked(body).groups()) if asked(body) else turns(body)) as server:
        solve(stub_file(tmp_path), run, server, method=method, confirm=True, without=without)
    assert (returned(run), rows(run)[0]["verified"]) == (chosen, True)
    assert sum(bool(asked(body)) for body in server.requests) == questions
    assert replay(run, None).summary["verified"] == 1


def test_a_constant_program_does_not_contest_the_first_answer(tmp_path, run, method):
    with serve(in_turn(["x"], ["1"] * 16)) as server:
        solve(stub_file(tmp_path), run, server, method=method, confirm=True)
    assert (returned(run), len(server.requests)) == ("x", 2)


def test_a_search_whose_samples_repeat_one_mistake_gives_up(tmp_path, run, method):
    with serve(lambda body: model(body, code="0")) as server:
        solve(stub_file(tmp_path), run, server, method=method, generations=9, patience=9)
    assert rows(run)[0]["stop_reason"] == "repeating"
    assert sum(purpose(body) == "code" for body in server.requests) <= 6
