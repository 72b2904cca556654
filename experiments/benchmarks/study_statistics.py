"""Seeded simulations of a study's statistics: how often they find a true difference, and a false one."""

import argparse
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from epic.stats.seeds_and_items import Results, difference_over_seeds_and_items

SEEDS, TEST_ITEMS = 3, 50
POOLS = {"a split for each seed": 170, "one test set": TEST_ITEMS}
"""The items from which each seed draws its test split."""


class World(NamedTuple):
    """How two settings' tunings vary. Standard deviations are of the true share solved."""

    difficulty: float = 0.5
    """The share of an outcome's latent variance that is the item's difficulty, whatever the prompt."""
    our_sd: float = 0.0
    their_sd: float = 0.0
    shared_sd: float = 0.0
    """Of what a seed does to both settings."""


WORLDS = {
    "seeds agree": World(),
    "seeds agree, and no item is harder than another": World(difficulty=0.0),
    "each setting varies by 3 points": World(our_sd=0.03, their_sd=0.03),
    "each setting varies by 10 points": World(our_sd=0.1, their_sd=0.1),
    "each setting varies by 20 points": World(our_sd=0.2, their_sd=0.2),
    "one setting varies by 20 points": World(our_sd=0.2),
    "both vary together by 15 points": World(shared_sd=0.15),
}


def tunings(rng: np.random.Generator, world: World, gap: float, pool: int) -> tuple[Results, Results]:
    """One study of two settings, whose true shares solved lie `gap` apart, around a half."""
    difficulty = rng.normal(size=pool)
    # Of the rest of an outcome's variance, 30% is how well the item suits the setting, at every seed.
    suitability = rng.normal(size=(2, pool))
    sides: tuple[dict[int, Any], dict[int, Any]] = {}, {}
    for seed in range(SEEDS):
        items = rng.choice(pool, TEST_ITEMS, replace=False)
        shared = world.shared_sd * rng.normal()
        for side, (sign, sd) in enumerate(((1, world.our_sd), (-1, world.their_sd))):
            rest = 0.3**0.5 * suitability[side, items] + 0.7**0.5 * rng.normal(size=TEST_ITEMS)
            latent = world.difficulty**0.5 * difficulty[items] + (1 - world.difficulty) ** 0.5 * rest
            solved = ndtr(latent) < 0.5 + sign * gap / 2 + shared + sd * rng.normal()
            sides[side][seed] = dict(zip(items.tolist(), solved.astype(float).tolist(), strict=True))
    return sides


def share_told_apart(world: World, gap: float, pool: int, studies: int) -> float:
    """The share of simulated studies whose p-value is below 0.05."""
    rng = np.random.default_rng(0)
    found = (difference_over_seeds_and_items(*tunings(rng, world, gap, pool)) for _ in range(studies))
    return sum(one is not None and one.p < 0.05 for one in found) / studies


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--studies", type=int, default=2000)
    parser.add_argument("--out", type=Path, default=Path("experiments/results/study_statistics.json"))
    arguments = parser.parse_args()
    rows = [
        {
            "world": name,
            "test items": split,
            "false_alarms": share_told_apart(world, 0.0, pool, arguments.studies),
            "finds_25_points": share_told_apart(world, 0.25, pool, arguments.studies),
        }
        for name, world in WORLDS.items()
        for split, pool in POOLS.items()
    ]
    arguments.out.write_text(json.dumps({"studies": arguments.studies, "tunings": rows}, indent=1) + "\n")


if __name__ == "__main__":
    main()
