"""The default method, and the baselines that it is measured against."""

import json
from functools import partial

import pytest

from epic.runs.runner import replay
from epic.solve.clarifying import large_clusters
from epic.solve.template import BUNDLED_FORMS, Template
from tests.endpoint import serve
from tests.solve.kit import chance, model, purpose, rows, solve

wrong = partial(model, code="abs(x) + N")


def said(body):
    return json.dumps(body["messages"])


@pytest.mark.slow
def test_another_form_solves_what_resampling_cannot_and_the_run_says_so(task, run, tmp_path):
    def answer(body):
        return model(body, code="x + N" if "even_squares" in said(body) else "N - x")

    with serve(answer) as server:
        assert solve(task, tmp_path / "sampled", server, method="best-of-n")["solved"] == 0
        assert len({said(body) for body in server.requests}) == 2
        assert solve(task, run, server)["solved"] == 1
    [row] = rows(run)
    assert "next form" in row["found_by"] and row["messages"] in [
        body["messages"] for body in server.requests
    ]
    assert replay(run, None).summary["solved"] == 1


def test_a_users_templates_replace_the_bundled_sequence(task, run, tmp_path):
    first = Template.load(BUNDLED_FORMS).prompt
    own = Template(first, then=(first.with_text("role", "You are Ada."),))
    (path := tmp_path / "templates.toml").write_text(own.to_toml())
    with serve(wrong) as server:
        solve(task, run, server, templates=path, generations=1)
    assert ["Ada" in said(body) for body in server.requests] == [False, True]


@pytest.mark.slow
@pytest.mark.parametrize("agree", [True, False])
def test_the_description_is_rewritten_only_if_the_samples_share_a_mistake(task, run, agree):
    def answer(body):
        if purpose(body) == "rewrite":
            assert "returned 1" in said(body)
            return "Add 0 to x, and keep its sign."
        codes = ("abs(x)" if agree else f"{chance(body, n)}" for n in range(body.get("n", 1)))
        return [model(body, code="x" if "keep its sign" in said(body) else code) for code in codes]

    with serve(answer) as server:
        solve(task, run, server)
    assert [purpose(body) for body in server.requests].count("rewrite") == agree
    assert ("rewrite" in rows(run)[0]["found_by"]) == agree


def test_clusters_count_crashes_against_them():
    assert large_clusters([(kind, n) for n, kind in enumerate("aabb")]) == [0, 2]
    assert not large_clusters([("a", 0), ("a", 1), (None, 2), (None, 3)])
    assert not large_clusters([("a", 0)] * 3)


@pytest.mark.parametrize(
    "method", ["forms", "epic", "best-of-n", "retry", "reflexion", "ldb", "lats", "paper"]
)
def test_tries_bounds_the_programs_of_every_method(task, run, method):
    with serve(wrong) as server:
        solve(task, run, server, method=method, tries=4)
    assert sum(body.get("n", 1) for body in server.requests if purpose(body) == "code") == 4


def test_ldb_shows_each_block_with_its_values_and_returns_the_first_pass(task, run):
    buggy = "```python\ndef add_0(x):\n    y = x\n    if x < 0:\n        y = 77\n    return y\n```"

    def answer(body):
        if "corrected version" in body["messages"][-1]["content"]:
            return model(body, code="x")
        return "Block 2 is wrong." if "Block 1" in said(body) else buggy

    with serve(answer) as server:
        assert solve(task, run, server, method="ldb")["solved"] == 1
    _, judged, rewritten = server.requests
    assert "Block 2:\ny = 77\n# x=-1, y=77" in judged["messages"][-1]["content"]
    assert "Block 2 is wrong." in said(rewritten) and {body["temperature"] for body in server.requests} == {0}
    assert replay(run, None).summary["solved"] == 1


def test_lats_expands_the_most_promising_child(task, run):
    def answer(body):
        if purpose(body) == "reflection":
            return "The sign is lost."
        if "abs(x)" in said(body):
            return model(body, code="x")
        return [model(body, code=code) for code in ("None", "7", "abs(x)", "8", "9")]

    with serve(answer) as server:
        assert solve(task, run, server, method="lats")["solved"] == 1
    assert [body.get("n", 1) for body in server.requests] == [1, 1, 5, 1, 5]
