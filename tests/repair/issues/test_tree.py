import pytest

from tests.endpoint import serve
from tests.repair.issues.kit import FIX, WRONG, kind, model, prompts, run, titles

PLANS = [f"1. Idea {number}." for number in range(20)]


def diff(old, new):
    return (
        f"```diff\n--- a/shop.py\n+++ b/shop.py\n@@ -40,2 +40,2 @@\n def total(prices):\n-{old}\n+{new}\n```"
    )


APPLIES = diff("    return sum(prices[1:]) + tax(prices)", "    return sum(prices) + tax(prices)")
GUESSED = diff("    return sum(prices[1:])", "    return sum(prices)")


def test_as_published_it_sees_no_code_and_may_choose_a_diff_that_does_not_apply(tmp_path):
    answer = model(plan=PLANS, diff=[GUESSED, APPLIES], score=["The score is 4", "Good. The score is: **9**"])
    with serve(answer) as server:
        _, result = run(tmp_path, server, strategy="tot", preset="paper")
    sent = [(kind(body), body.get("n", 1)) for body in server.requests]
    assert sent == [("plan", 5), ("vote", 5), ("diff", 5), ("score", 1), ("score", 1)]
    [asked] = prompts(server, "diff")
    assert "Idea 1." in asked and "sum(" not in asked and "is_even" not in asked
    assert (result["status"], [p["status"] for p in result["patches"]]) == (
        "no patch",
        ["invalid", "unvalidated"],
    )


def test_the_baseline_is_one_prompt_with_five_examples(tmp_path):
    with serve(model(diff=APPLIES)) as server:
        summary, _ = run(tmp_path, server, strategy="io")
    assert (summary["calls"], prompts(server, "diff")[0].count("```diff")) == (1, 5)
    assert "+    return sum(prices) + tax(prices)" in (tmp_path / "run/patch.diff").read_text()


@pytest.mark.slow
def test_a_deeper_tree_with_code_and_edits_is_scored_by_what_runs(tmp_path):
    shape = {"depth": 3, "breadth": 2, "plans": 3, "candidates": 2}
    with serve(model(plan=PLANS, edit=[WRONG, WRONG, "Sorry.", FIX])) as server:
        _, result = run(tmp_path, server, strategy="tot", judge="status", test="true", **shape)
    first, *deeper = prompts(server, "plan")
    assert "sum(prices[1:])" in first and ["Idea 1." in deeper[0], "Idea 0." in deeper[1]] == [True, True]
    assert len(titles(result, "planning")) == 3 + 6
    assert result["samples"] == {"validated": 1, "repeated": 1, "failing": 1, "invalid": 1}
    assert not {"score", "reproduced", "fixed"} & set(map(kind, server.requests))
