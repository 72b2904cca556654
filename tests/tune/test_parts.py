import pytest
from hypothesis import given
from hypothesis import strategies as st

from epic import InputError
from epic.core.prompt import Prompt
from epic.engine.individual import Individual, Score
from epic.operators.selection import least_dominated
from epic.tune import evidence
from epic.tune.splits import by_function
from epic.tune.workload import Trial


def individual(number, *objectives):
    return Individual(number, 1, Prompt.of(str(number)), "mutation", score=scored(*objectives))


def scored(*objectives):
    named = dict(zip(("fitness", "solved", "neg_tokens"), objectives, strict=False))
    return Score(named, {"solved": 1, "progress": named.get("fitness")})


@given(st.lists(st.integers(1, 6), min_size=30, max_size=60), st.integers(0, 99))
def test_no_function_is_in_two_splits(sizes, seed):
    groups = {f"{f}/{n}": str(f) for f, size in enumerate(sizes) for n in range(size)}
    splits = by_function(groups, seed, "bug", "")
    parts = (splits.training, splits.validation, splits.test)
    assert sorted(item for part in parts for item in part) == sorted(groups)
    assert sum(len({groups[item] for item in part}) for part in parts) == len(sizes)
    assert len(splits.test) > max(len(splits.training), len(splits.validation))


def test_many_bugs_in_two_functions_are_too_few():
    with pytest.raises(InputError, match=r"too few bugs.*50, in 2 functions.*Add more"):
        by_function({str(n): str(n % 2) for n in range(50)}, 0, "bug", "Add more.")


def test_nsga2_keeps_the_cheap_end_of_the_front():
    cheap, best, dominated = (
        individual(0, 0.1, 0.1, -10),
        individual(1, 0.5, 0.5, -900),
        individual(2, 0.4, 0.4, -950),
    )
    assert {one.number for one in least_dominated([dominated, cheap, best], 2)} == {0, 1}
    assert least_dominated([cheap, best], 1) == [best]


def test_the_interval_resamples_functions_and_payback_counts_fixes():
    old = [Trial(n % 2 == 0, tokens=100) for n in range(40)]
    new = [Trial(n % 2 == 0 or n < 20, tokens=50) for n in range(40)]
    apart, together = (evidence.compare(old, new, [str(n // size) for n in range(40)], 0) for size in (1, 20))
    assert apart["solved_gain"][0] == together["solved_gain"][0] == 10 / 40
    assert apart["saving"][0] == pytest.approx(1 - 1 / 3)
    assert together["solved_gain"][1] <= 0 < apart["solved_gain"][1]
    assert evidence.payback(1000, old, new) == 8
    assert evidence.payback(1000, new, old) is None


def test_nothing_solved_gives_no_saving():
    found = evidence.compare([Trial(True, tokens=9)] * 4, [Trial(tokens=1)] * 4, list("abcd"), 0)
    assert found["saving"] is None and found["solved_gain"][0] == -1 < found["solved_gain"][2]
