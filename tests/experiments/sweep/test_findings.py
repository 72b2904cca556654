from statistics import pstdev

import pytest
from scipy import stats

from epic.experiments.sweep.findings import Findings
from epic.experiments.sweep.layout import Layout, Setting
from epic.stats import significance


def findings(factors=None, job="solve", **solved):
    """Each setting gives, for each seed, how many of 100 tasks are solved."""
    settings = [Setting(label, {}, {}, "", {}, label) for label in solved]
    levels = [
        {"name": name, "levels": [{"value": label, "settings": [label]} for label in labels]}
        for name, labels in (factors or {}).items()
    ]
    scores = {
        label: {seed: {str(t): (t < count, 10) for t in range(100)} for seed, count in enumerate(counts)}
        for label, counts in solved.items()
    }
    return Findings(Layout("", job, "", "", [], [], levels, settings, {}, [], None), scores).all()


@pytest.mark.parametrize(
    ("runs", "table"),
    [
        ([93] * 5 + [94] + [95] * 4, (93, 95, 93.5, 93.9, 0.94)),
        ([78] * 3 + [79] * 5 + [80] * 2, (78, 80, 79, 78.9, 0.7)),
    ],
    ids=["HumanEval", "MBPP"],
)
def test_the_runs_of_section_5_2_1_give_table_three(runs, table):
    solved = findings(base=runs)["settings"][0]["solved"]
    assert [100 * solved[name] for name in ("min", "max", "median", "mean")] == pytest.approx(table[:4])
    assert solved["min"] < solved["interval"][0] < solved["mean"] < solved["interval"][1] < solved["max"]
    # The paper divides by the number of runs, and EPiC by one less.
    assert 100 * solved["sd"] * 0.9**0.5 == pytest.approx(pstdev(runs)) == pytest.approx(table[4], abs=0.005)


def test_only_a_clear_difference_is_claimed_and_factors_are_ranked():
    factors = {"slight": ["base", "a"], "strong": ["base", "b"], "unknown": ["base", "failed"]}
    found = findings(factors, base=[50, 52], a=[53, 51], b=[30, 31], failed=[])
    slight, strong, failed = (setting["versus"] for setting in found["settings"][1:])
    assert (slight["solved"]["verdict"], strong["solved"]["verdict"], failed) == (
        "cannot tell",
        "fewer",
        None,
    )
    assert strong["solved"]["paired_p_holm"] == 2 * strong["solved"]["paired_p"]
    assert strong["tokens"]["verdict"] == "cannot tell"
    effects = [(factor["name"], factor["effect"]["solved"]) for factor in found["factors"]]
    assert effects == [("strong", pytest.approx(0.205)), ("slight", pytest.approx(0.01)), ("unknown", None)]


def test_settings_are_compared_on_the_seeds_that_both_finished():
    versus = findings(base=[50, 90], other=[50])["settings"][1]["versus"]
    assert (versus["seeds"], versus["solved"]["difference"], versus["solved"]["wilcoxon_p"]) == (1, 0, None)


def test_solving_everything_is_not_certainty():
    assert findings(base=[100])["settings"][0]["solved"]["task_interval"][0] < 0.97


def test_tunings_are_compared_across_seeds():
    versus = findings(job="tune", base=[20, 21], other=[80, 82])["settings"][1]["versus"]
    assert (versus["solved"]["paired_p"], versus["solved"]["verdict"]) == (0.5, "cannot tell")


def test_p_values_agree_with_scipy_and_with_known_cases():
    a, b = [1.0, 4.5, 2.2, 8.1, 5.3, 9.9, 3.0], [1.4, 2.0, 1.1, 3.0, 5.1, 2.6, 3.9]
    assert significance.wilcoxon(a, b) == pytest.approx(stats.wilcoxon(a, b).pvalue)
    assert significance.mann_whitney(a, b) == pytest.approx(stats.mannwhitneyu(a, b).pvalue)
    assert significance.bartlett(a, b) == pytest.approx(stats.bartlett(a, b).pvalue)
    assert significance.paired([1] * 6 + [0] * 9, [0] * 15) == pytest.approx(2 / 2**6)
    assert significance.paired([0.1 + 0.2, 1], [0.3, 1]) == significance.mann_whitney([1, 1], [1, 1]) == 1
    assert significance.bartlett([1, 1], [1, 2]) is None
    assert significance.holm([0.04, None, 0.01, 0.03]) == [0.06, None, 0.03, 0.06]
