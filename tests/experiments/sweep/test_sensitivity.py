"""Sobol studies of known functions, and what a dry run says that a study can detect."""

from dataclasses import replace

import pytest

from epic.experiments.benchmarks import study_statistics
from epic.experiments.sweep.findings import Findings
from epic.experiments.sweep.power import Size, detectable, power
from epic.experiments.sweep.scores import Figures
from epic.experiments.sweep.sensitivity import effects
from epic.report import study_factors, study_findings
from epic.stats.additive import Factor, responses


def scored(layout, figures, tasks=4):
    """`figures` takes a setting's values and a task."""
    return {s.label: {0: {str(t): figures(s.changes, t) for t in range(tasks)}} for s in layout.settings}


def cost(setting, _):
    return Figures(0, 900 * setting["mutation_probability"] + 50 * (setting["word_choice"] == "best"))


def test_no_factor_gets_credit_for_an_imbalance_in_another():
    layout = study_statistics.sobol_layout(20)
    summary = Findings(layout, scored(layout, cost)).all() | {"failures": []}
    found = {one["name"]: one for one in summary["factors"]}
    plain_means = [level["tokens"]["mean"] for level in found["top_n"]["levels"]]
    assert max(plain_means) - min(plain_means) > 50
    gaps = {name: one["effect"]["tokens"] for name, one in found.items() if one["told_apart"]["tokens"]}
    assert gaps == pytest.approx({"mutation_probability": 900 * 15 / 16, "word_choice": 50})
    assert found["top_n"]["effect"]["tokens"] == 0 and not found["top_n"]["told_apart"]["solved"]
    table, *plots = study_factors.factors_section(study_factors.StudyView(summary)).blocks
    assert [row[-1].text for row in table.rows] == ["matters"] * 2 + ["cannot tell"] * 3
    assert ">mutation_probability<" in plots[1].svg and ">best<" in plots[3].svg
    more = {"seeds": [0], "cells": 20, "cells_done": 20, "cells_failed": 0, "errors": 0, "design": "sobol"}
    said = list(study_findings.findings(summary | more))
    assert said[1].text == "mutation_probability: 0.0 points, 844 tokens a task (844 to 844)"


def test_an_effect_on_one_task_alone_is_not_a_finding():
    layout = study_statistics.sobol_layout(16)
    scores = scored(layout, lambda setting, task: Figures(task == 0 and setting["word_choice"] == "best", 1))
    found = effects(layout, scores)["word_choice"]
    assert found["effect_interval"]["solved"][0] < 0 < found["effect"]["solved"] == 0.25
    assert not found["told_apart"]["solved"]


def test_failed_settings_are_left_out_and_too_few_give_no_estimate():
    layout = study_statistics.sobol_layout(16)
    scores = scored(layout, cost)
    for failed, expected in ((2, 50), (10, None)):
        left = scores | {setting.label: {} for setting in layout.settings[-failed:]}
        assert effects(layout, left)["word_choice"]["effect"]["tokens"] == pytest.approx(expected)


def test_factors_that_always_change_together_cannot_be_separated():
    values = list(range(12))
    assert responses([Factor(values, True), Factor([2 * x for x in values], True)], values) is None


def test_noisy_studies_of_a_known_function_credit_the_right_factors():
    credited = [one["credited"] for one in study_statistics.sobol_credits(32, studies=5).values()]
    assert credited == [1, 1, 1, 0, 0]


def test_a_study_finds_the_difference_that_its_dry_run_names():
    assert 0.75 <= study_statistics.power_for_tunings(3, studies=100)["found"] <= 0.95
    assert 0.75 <= study_statistics.power_for_tasks(164, studies=200)["found"] <= 0.9


@pytest.mark.parametrize(
    "size", [Size(3, 50, 2, tunings=True), Size(1, 164, 3), Size(12, 1, 1), Size(1, 100, 3, samples=16)]
)
def test_what_a_smaller_difference_needs_is_the_least_that_will_do(size):
    found = power(size)
    assert found["needs"]
    for name, count in found["needs"].items():
        enough, fewer = (detectable(replace(size, **{name: n})) for n in (count, count - 1))
        assert enough - 0.001 <= found["smaller"] <= fewer + 0.001


def test_no_number_of_tasks_makes_up_for_one_seed_of_tunings():
    found = power(Size(1, 300, 1, tunings=True))
    assert found["difference"] is None and list(found["needs"]) == ["seeds"]
