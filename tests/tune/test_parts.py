import pytest
from hypothesis import given
from hypothesis import strategies as st

from epic import InputError
from epic.core.prompt import Prompt
from epic.engine.individual import Individual, Score
from epic.operators.selection import fittest, least_dominated
from epic.tune import evidence
from epic.tune.halving import racing
from epic.tune.splits import by_function
from epic.tune.validation import least_gain, margin_for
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


@pytest.mark.parametrize("size", [1, 2, 7, 8, 16])
def test_a_race_gives_more_items_only_to_survivors(size):
    items, met = list(map(str, range(40))), set()

    def score(prompts, batch):
        met.update((prompt.text, item) for prompt in prompts for item in batch)
        return [Score({"fitness": float(prompt.text)}, {"tasks": len(batch)}) for prompt in prompts]

    raced = racing.race([individual(n) for n in range(size)], items, score, fittest)
    assert (raced[0].number, raced[0].score.evidence["tasks"], len(raced)) == (size - 1, 40, size)
    assert len(met) == racing.trials_needed(size, 40)
    assert size < 8 or len(met) <= size * 40 / 3


def test_items_that_can_be_solved_come_early():
    order = racing.telling_first(list("abcdefghi"), set("ghi"), 0)
    assert [item in "ghi" for item in order] == [True, True, False, True] + [False] * 5


def test_nsga2_keeps_the_cheap_end_of_the_front():
    cheap, best, dominated = (
        individual(0, 0.1, 0.1, -10),
        individual(1, 0.5, 0.5, -900),
        individual(2, 0.4, 0.4, -950),
    )
    assert {one.number for one in least_dominated([dominated, cheap, best], 2)} == {0, 1}
    assert least_dominated([cheap, best], 1) == [best]


def test_a_few_ties_vouch_for_less_than_many_and_the_margin_allows_for_that():
    assert least_gain([0.0] * 8) < least_gain([0.0] * 200) < 0 < least_gain([1.0] * 6 + [0.0] * 10)
    assert margin_for(None, 8) > margin_for(None, 200) == 0.05 and margin_for(0.01, 8) == 0.01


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
