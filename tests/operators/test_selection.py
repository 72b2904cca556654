from collections import Counter

import pytest

from epic.core.prompt import Prompt
from epic.engine.chance import seeded_deap
from epic.engine.individual import Individual, Score
from epic.operators.selection import select_weighted


@pytest.mark.parametrize(
    ("values", "shares"),
    [((0, 0.2, 0.6), (0, 0.25, 0.75)), ((0, 0), (0.5, 0.5)), ((-2, -1, 1), (0, 0.25, 0.75))],
)
def test_parents_are_drawn_in_proportion_to_fitness(values, shares):
    population = [
        Individual(n, 0, Prompt.of(""), "", score=Score({"fitness": value})) for n, value in enumerate(values)
    ]
    with seeded_deap(0) as rng:
        drawn = Counter(parent.number for parent in select_weighted(population, 4000, rng))
    assert [drawn[n] / 4000 for n in range(len(values))] == pytest.approx(shares, abs=0.03)
