from itertools import product
from statistics import pstdev

import pytest
from scipy import stats

from epic.experiments.sweep.findings import Findings
from epic.experiments.sweep.layout import Layout, Setting
from epic.experiments.sweep.scores import Figures
from epic.stats import significance


def findings(factors=None, job="solve", **solved):
    """Each setting gives, for each seed, how many of 100 tasks are solved."""
    settings = [Setting(label, {}, {}, "", {}, label) for label in solved]
    levels = [
        {"name": name, "levels": [{"value": label, "settings": [label]} for label in labels]}
        for name, labels in (factors or {}).items()
    ]
    scores = {
        label: {
            seed: {str(t): Figures(t < count, 10 + seed) for t in range(100)}
            for seed, count in enumerate(counts)
        }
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


def test_tunings_are_compared_across_seeds_and_tasks():
    _, steady, lucky = findings(job="tune", base=[44, 40, 47], a=[97, 95, 98], b=[44, 99, 47])["settings"]
    assert [one["versus"]["solved"]["verdict"] for one in (steady, lucky)] == ["more", "cannot tell"]
    assert lucky["solved"]["task_interval"][0] < 0.44 < steady["versus"]["solved"]["difference"]
    alone = findings(job="tune", base=[20], other=[80])["settings"][1]["versus"]["solved"]
    assert (alone["difference"], alone["interval"], alone["verdict"]) == (0.6, None, "cannot tell")


def test_p_values_agree_with_scipy_and_with_known_cases():
    a, b = [1.0, 4.5, 2.2, 8.1, 5.3, 9.9, 3.1], [1.4, 2.0, 1.1, 3.0, 5.1, 2.6, 3.9]
    assert significance.wilcoxon(a, b) == pytest.approx(stats.wilcoxon(a, b).pvalue)
    assert significance.mann_whitney(a, b) == pytest.approx(stats.mannwhitneyu(a, b).pvalue)
    assert significance.bartlett(a, b) == pytest.approx(stats.bartlett(a, b).pvalue)
    assert significance.paired([1] * 6 + [0] * 9, [0] * 15) == pytest.approx(2 / 2**6)
    assert significance.paired([0.1 + 0.2, 1], [0.3, 1]) == significance.mann_whitney([1, 1], [1, 1]) == 1
    assert significance.bartlett([1, 1], [1, 2]) is None
    assert significance.holm([0.04, None, 0.01, 0.03]) == [0.06, None, 0.03, 0.06]


def test_tied_seeds_and_many_comparisons_get_possible_p_values():
    assert significance.mann_whitney([0.5] * 3, [0.6] * 3) == pytest.approx(2 / 20)
    assert 2 / 2**164 <= significance.paired(range(1000, 1164), [0] * 164) < 1e-20


def designed(design, points, figures, seeds=2, tasks=30):
    """`figures` takes a point, a seed and a task. A point for which it gives None has failed."""
    settings = [Setting(str(point), {}, dict(zip("ab", point, strict=True)), "", {}, "") for point in points]
    factors = [
        {
            "name": name,
            "levels": [
                {"value": half, "settings": [s.label for s in settings if round(s.values[name]) == half]}
                for half in (0, 1)
            ],
        }
        for name in "ab"
    ]
    scores = {
        str(point): {s: {str(t): figures(point, s, t) for t in range(tasks)} for s in range(seeds)}
        for point in points
    }
    scores = {label: cells if cells[0]["0"] else {} for label, cells in scores.items()}
    found = Findings(Layout("", "solve", "", design, [], ["a", "b"], factors, settings, {}, [], None), scores)
    return found.all()["settings"], {factor["name"]: factor for factor in found.all()["factors"]}


GRID = list(product((0, 1), (0, 1)))


def test_one_reply_in_ten_seeds_is_one_trial():
    settings, _ = designed("grid", GRID, lambda point, *_: Figures(point[1], 10), seeds=10, tasks=1)
    versus = settings[1]["versus"]["solved"]
    assert [versus[name] for name in ("difference", "paired_p", "mann_whitney_p")] == [1, None, None]
    assert settings[0]["solved"]["task_interval"][1] > 0.75


def test_searches_cut_short_do_not_make_a_setting_cheap():
    def figures(point, seed, task):
        return Figures(0, 0, cut_short=True) if point[1] and task else Figures(0, 100 + task + seed)

    other = designed("grid", GRID, figures)[0][1]
    assert (other["cut_short"], other["versus"]["tokens"]["difference"]) == (58, 0)


def test_a_grid_stays_balanced_without_its_failed_setting():
    def figures(point, seed, _):
        return None if point == (1, 1) else Figures(0, 10 * point[0] + 1000 * point[1] + seed)

    factors = designed("grid", GRID, figures)[1]
    assert [factors[name]["effect"]["tokens"] for name in "ab"] == [10, 1000]
