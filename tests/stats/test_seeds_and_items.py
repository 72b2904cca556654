import pytest
from scipy import stats

from epic.experiments.benchmarks.study_statistics import WORLDS, share_told_apart
from epic.stats.seeds_and_items import difference_over_seeds_and_items


def solving(*counts, items=50):
    """Each seed solves this many of its own test items."""
    return {seed: {(seed, i): i < count for i in range(items)} for seed, count in enumerate(counts)}


def test_three_seeds_tell_97_percent_from_44():
    found = difference_over_seeds_and_items(solving(48, 49, 49), solving(20, 24, 22))
    assert 0.3 < found.low < found.value == pytest.approx(0.533, abs=0.001)
    assert found.p < 0.01


def test_one_lucky_seed_is_no_difference_however_many_the_items():
    found = difference_over_seeds_and_items(
        solving(900, 400, 400, items=1000), solving(*[400] * 3, items=1000)
    )
    assert found.low < 0 < found.value and found.p > 0.3


def test_seeds_that_repeat_each_other_count_as_one_set_of_items():
    ours, theirs = [1, 0.5, 0.9, 0.2, 0.8, 0.7], [0.4, 0.6, 0.3, 0.1, 0.9, 0.2]
    sides = [{seed: dict(enumerate(side)) for seed in range(9)} for side in (ours, theirs)]
    found = difference_over_seeds_and_items(*sides)
    paired = stats.ttest_rel(ours, theirs)
    assert found[1:] == pytest.approx([*paired.confidence_interval(), paired.pvalue])


def test_no_difference_one_seed_and_unequal_items():
    assert difference_over_seeds_and_items(solving(9, 30), solving(9, 30)) == (0, 0, 0, 1)
    assert difference_over_seeds_and_items(solving(49), solving(1)) is None
    with pytest.raises(ValueError, match="same seeds and items"):
        difference_over_seeds_and_items(solving(1, 1), solving(1, 1, items=40))


def test_simulated_studies_find_25_points_and_are_not_fooled_by_seeds():
    assert share_told_apart(WORLDS["seeds agree"], 0.25, 170, studies=100) >= 0.8
    assert share_told_apart(WORLDS["each setting varies by 20 points"], 0.0, 170, studies=200) <= 0.05
