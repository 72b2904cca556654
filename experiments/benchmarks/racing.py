"""Chooses the racing rule on a recorded matrix of prompts by items, where trials cost nothing.

With --evoprompt it first records the matrix, with the model: the default, its forms and children of the first
form, on training rows of TREC. Each replay races eight prompts against the best of three others.
"""

import argparse
import json
import tempfile
from collections.abc import Sequence
from dataclasses import asdict
from itertools import product
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

import numpy as np

from epic.experiments.benchmarks.labelled_data import write_set
from epic.operators import form
from epic.operators.structure import differences
from epic.runs import runner
from epic.runs.invocation import Invocation
from epic.runs.watcher import Watcher
from epic.tune.halving.racing import rungs
from epic.tune.job import TuneJob
from epic.tune.racing import RacingRule, paired_race
from epic.tune.tuner import Tuner
from epic.tune.workload import genome_of

_PROMPTS, _ITEMS = 17, 64
_CHALLENGERS, _REPLAYS, _TOKEN_WEIGHT = 8, 300, 0.05


def record(tuner: Tuner) -> dict[str, Any]:
    trials, genome, rng = tuner.trials, genome_of(tuner.trials.workload), Random(0)
    pool, breeding = (
        [genome.default, *genome.forms],
        form.Breeding(genome, lambda text, _: text, genome.examples),
    )
    while len(pool) < _PROMPTS:
        child = rng.choice([form.examples, form.examples, form.layout, form.shorten])(pool[1], rng, breeding)
        pool += [child] if trials.workload.accepts(child) and child not in pool else []
    matrix = [
        {
            "changes": differences(genome.default, prompt),
            "solved": "".join(str(int(progress)) for progress in score.by_item),
            "tokens": round(score.evidence["tokens"] / _ITEMS),
        }
        for prompt, score in zip(pool, trials.score(pool, tuner.splits.training[:_ITEMS]), strict=True)
    ]
    return {"templates": [], "rows": [], "matrix": matrix}


def replay(matrix: Sequence[dict[str, Any]], rule: RacingRule | None) -> dict[str, float]:
    """What share of the gain that was to be had the race gets, and for what share of the tokens.

    With no rule, the race is successive halving.
    """
    tokens = [row["tokens"] for row in matrix]
    values = np.array(
        [[int(s) / (row["tokens"] / 1000) ** _TOKEN_WEIGHT for s in row["solved"]] for row in matrix]
    )
    fitness, count = values.mean(axis=1), values.shape[1]

    def measure(prompts: Sequence[int], items: Sequence[str]) -> Any:
        return values[np.ix_(prompts, list(map(int, items)))].tolist()

    gained, possible, quality, spent = [], [], [], []
    for rng in map(Random, range(_REPLAYS)):
        drawn = rng.sample(range(len(matrix)), _CHALLENGERS + 3)
        challengers, leader = drawn[3:], max(drawn[:3], key=fitness.__getitem__)
        items = [str(item) for item in rng.sample(range(count), count)]
        met = (
            paired_race(challengers, leader, items, measure, rule)
            if rule
            else _halving(challengers, items, measure)
        )
        chosen = fitness[[leader, *(one for one in met if met[one] == count)]].max()
        gained.append(chosen - fitness[leader])
        possible.append(fitness[drawn].max() - fitness[leader])
        quality.append(chosen / fitness[drawn].max())
        spent.append(sum(met[one] * tokens[one] for one in met) / sum(count * tokens[one] for one in met))
    figures = {"gain": sum(gained) / sum(possible), "best_fitness": fmean(quality), "tokens": fmean(spent)}
    return {f"share_of_{name}": round(float(value), 3) for name, value in figures.items()}


def _halving(running: list[int], items: list[str], measure: Any) -> dict[int, int]:
    met: dict[int, int] = {}
    for left, seen in rungs(len(running), len(items)):
        running = running[:left]
        met |= dict.fromkeys(running, seen)
        sums = dict(zip(running, map(sum, measure(running, items[:seen])), strict=True))
        running.sort(key=sums.__getitem__, reverse=True)
    return met


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--evoprompt", type=Path, help="a checkout of beeevita/EvoPrompt")
    parser.add_argument("--json", type=Path, required=True)
    options = parser.parse_args()
    if options.evoprompt:
        with tempfile.TemporaryDirectory() as folder:
            source, settings = write_set(options.evoprompt, "trec", Path(folder))
            job = type("Recording", (TuneJob,), {"search": staticmethod(record)})
            invocation = Invocation(str(source), settings, Path(folder, "run"))
            matrix = runner.start(job, invocation, Watcher()).whole()["matrix"]
    else:
        matrix = json.loads(options.json.read_text())["matrix"]
    rules = [
        RacingRule(*values) for values in product((4, 8, 16), (0.05, 0.1, 0.2, 0.3, 0.5), (0, 0.01, 0.03))
    ]
    races = [asdict(rule) | replay(matrix, rule) for rule in rules]
    results = {"matrix": matrix, "halving": replay(matrix, None), "rules": races}
    options.json.write_text(json.dumps(results, indent=1) + "\n")
    print(results["halving"], *races, sep="\n")


if __name__ == "__main__":
    main()
