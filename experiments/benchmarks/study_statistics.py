"""Seeded simulations of a study's statistics: how often they find a true difference, and a false one."""

import argparse
import json
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtr

from epic.experiments.sweep import sensitivity
from epic.experiments.sweep.design import Design
from epic.experiments.sweep.layout import Layout, Setting
from epic.experiments.sweep.power import SEED_SD, UPSETS, Size, detectable
from epic.experiments.sweep.scores import Figures
from epic.experiments.sweep.study import Study
from epic.solve.settings import SolveSettings
from epic.stats import significance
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


def tunings(
    rng: np.random.Generator, world: World, gap: float, pool: int, seeds: int = SEEDS
) -> tuple[Results, Results]:
    """One study of two settings, whose true shares solved lie `gap` apart, around a half."""
    difficulty = rng.normal(size=pool)
    # Of the rest of an outcome's variance, 30% is how well the item suits the setting, at every seed.
    suitability = rng.normal(size=(2, pool))
    sides: tuple[dict[int, Any], dict[int, Any]] = {}, {}
    for seed in range(seeds):
        items = rng.choice(pool, TEST_ITEMS, replace=False)
        shared = world.shared_sd * rng.normal()
        for side, (sign, sd) in enumerate(((1, world.our_sd), (-1, world.their_sd))):
            rest = 0.3**0.5 * suitability[side, items] + 0.7**0.5 * rng.normal(size=TEST_ITEMS)
            latent = world.difficulty**0.5 * difficulty[items] + (1 - world.difficulty) ** 0.5 * rest
            solved = ndtr(latent) < 0.5 + sign * gap / 2 + shared + sd * rng.normal()
            sides[side][seed] = dict(zip(items.tolist(), solved.astype(float).tolist(), strict=True))
    return sides


def share_told_apart(world: World, gap: float, pool: int, studies: int, seeds: int = SEEDS) -> float:
    """The share of simulated studies whose p-value is below 0.05."""
    rng = np.random.default_rng(0)
    found = (difference_over_seeds_and_items(*tunings(rng, world, gap, pool, seeds)) for _ in range(studies))
    return sum(one is not None and one.p < 0.05 for one in found) / studies


def power_for_tunings(seeds: int, studies: int) -> dict[str, Any]:
    """How often a study finds the difference that its dry run says it can detect."""
    gap = detectable(Size(seeds, TEST_ITEMS, 1, tunings=True))
    found = share_told_apart(World(our_sd=SEED_SD, their_sd=SEED_SD), gap, 170, studies, seeds)
    return {"job": "tune", "seeds": seeds, "tasks": TEST_ITEMS, "detectable": round(gap, 3), "found": found}


def power_for_tasks(tasks: int, studies: int) -> dict[str, Any]:
    """The same for searches that are compared task by task."""
    rng, gap, found = np.random.default_rng(0), detectable(Size(1, tasks, 1)), 0
    for _ in range(studies):
        wins = rng.choice([1, -1, 0], tasks, p=[gap + UPSETS, UPSETS, 1 - gap - 2 * UPSETS])
        found += (significance.paired(wins.tolist(), [0] * tasks) or 0) < 0.05
    return {"job": "solve", "seeds": 1, "tasks": tasks, "detectable": gap, "found": found / studies}


FACTORS = {
    "mutation_probability": {"min": 0.0, "max": 1.0},
    "top_n": {"min": 1, "max": 20},
    "word_choice": ["top", "best"],
    "population_size": {"min": 2, "max": 17},
    "generations": {"min": 1, "max": 16},
}
"""Real settings, so that the study has the design that a user would get. Their effects are made up."""


def known_function(setting: dict[str, Any]) -> float:
    """A slope of 30 points, a peak of 20 and a step of 10. The last two factors do nothing."""
    slope, peak = setting["mutation_probability"], 1 - ((setting["top_n"] - 10.5) / 9.5) ** 2
    interaction = 0.1 * (slope - 0.5) * (peak - 2 / 3)
    return float(0.2 + 0.3 * slope + 0.2 * peak + 0.1 * (setting["word_choice"] == "best") + interaction)


def sobol_layout(samples: int) -> Layout:
    study = Study("", "solve", "", list(range(SEEDS)), "sobol", samples, {"method": "epic"}, FACTORS, [])
    design = Design(study, lambda _: SolveSettings)
    settings = [Setting(point.label, point.changes, {}, "", {}, "") for point in design.points]
    return Layout(
        "", "solve", "", "sobol", study.seeds, design.columns, design.factors(), settings, {}, [], None
    )


def sobol_credits(samples: int, studies: int) -> dict[str, Any]:
    """For each factor of the known function, how often a study says that it matters, and its mean effect."""
    rng, layout, found = np.random.default_rng(0), sobol_layout(samples), []
    for _ in range(studies):
        difficulty, scores = rng.normal(size=TEST_ITEMS), {}
        for setting in layout.settings:
            latent = (difficulty + rng.normal(size=(SEEDS, TEST_ITEMS))) / 2**0.5
            solved = (ndtr(latent) < known_function(setting.changes)).tolist()
            scores[setting.label] = {
                seed: {str(task): Figures(one, 1) for task, one in enumerate(row)}
                for seed, row in enumerate(solved)
            }
        found.append(sensitivity.effects(layout, scores))
    return {
        name: {
            "credited": sum(one[name]["told_apart"]["solved"] for one in found) / studies,
            "effect": round(sum(one[name]["effect"]["solved"] for one in found) / studies, 3),
        }
        for name in FACTORS
    }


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
    figures = {
        "studies": arguments.studies,
        "tunings": rows,
        "dry_run": [
            *(power_for_tunings(seeds, arguments.studies) for seeds in (3, 5, 10)),
            *(power_for_tasks(tasks, arguments.studies) for tasks in (20, 164, 1000)),
        ],
        "sobol_studies": arguments.studies // 10,
        "sobol": {samples: sobol_credits(samples, arguments.studies // 10) for samples in (16, 32, 64)},
    }
    arguments.out.write_text(json.dumps(figures, indent=1) + "\n")


if __name__ == "__main__":
    main()
