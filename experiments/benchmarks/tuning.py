"""Compares ways to tune a repair template, at one allowance and on the same splits.

Each arm is a run of its own under --out, which the same command continues, and adds its figures to --json.
`racing` is no rival: it scores a pool of templates exhaustively, and replays races on those scores.
"""

import argparse
import itertools
import json
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from random import Random
from statistics import fmean
from typing import Any

from epic.core.errors import AllowanceSpent
from epic.core.prompt import Prompt
from epic.core.seeds import derive_seed
from epic.engine.individual import Individual
from epic.experiments.benchmarks.tuning_gepa import gepa
from epic.operators.selection import fittest
from epic.runs import runner
from epic.runs.invocation import Invocation
from epic.runs.watcher import Watcher
from epic.tune import racing
from epic.tune.job import TuneJob
from epic.tune.tuner import Tuner

_MOST_EDITS = 10
_REPLAYS = 500
_KEPT = (
    "splits",
    "seconds",
    "tuning_tokens",
    "search_stop",
    "winner",
    "templates",
    "rewrites",
    "test",
    "rival",
)


def random_search(tuner: Tuner) -> dict[str, Any]:
    """The same operators, races and validation, but every candidate is drawn afresh from the default."""
    search, default, numbers = tuner.search, tuner.trials.workload.default, itertools.count(1)
    search.race([Individual(0, 0, default, "original")])
    with suppress(AllowanceSpent):
        for generation in range(1, search.settings.generations + 1):
            if not search.affords_a_race():
                break
            drawn = []
            for number in itertools.islice(numbers, search.settings.population_size):
                seed = derive_seed(search.settings.seed, "random", number)
                drawn.append(
                    Individual(
                        number,
                        generation,
                        search.variation.mutate(default, seed, _MOST_EDITS),
                        "random",
                        (0,),
                    )
                )
            search.race(drawn)
    return tuner.conclude("allowance")


def replayed_races(tuner: Tuner) -> dict[str, Any]:
    """Each replay races the same generation, on its own order of the bugs."""
    trials, items, default = tuner.trials, tuner.splits.training, tuner.trials.workload.default
    trials.allowance, size = None, trials.settings.population_size
    trials.score([default], items)
    solvable = {item for item in items if trials.known[default, item].solved}
    seeds = (derive_seed(derive_seed(trials.settings.seed, 1), number) for number in range(size))
    prompts = [tuner.search.variation.mutate(default, seed, most_edits=6) for seed in seeds]
    exhaustive = dict(zip(prompts, trials.score(prompts, items), strict=True))
    pool = [Individual(number, 1, prompt, "first population") for number, prompt in enumerate(prompts)]

    def fitness(one: Individual) -> float:
        return exhaustive[one.prompt].fitness

    def tokens(prompt: Prompt) -> int:
        return int(exhaustive[prompt].evidence["tokens"])

    quality, cost, by_chance = [], [], []
    for seed in range(_REPLAYS):
        generation = Random(seed).sample(pool, size)  # The order breaks ties.
        raced = racing.race(generation, racing.telling_first(items, solvable, seed), trials.score, fittest)
        best = max(map(fitness, generation))
        quality.append(fitness(raced[0]) / best)
        by_chance.append(fmean(map(fitness, generation)) / best)
        cost.append(
            sum(one.score.evidence["tokens"] for one in raced) / sum(tokens(one.prompt) for one in raced)
        )
    figures = {
        "pool": [dict(score.evidence) for score in exhaustive.values()],
        "replays": _REPLAYS,
        "mean_share_of_best_fitness": fmean(quality),
        "races_within_5_percent": fmean(share >= 0.95 for share in quality),
        "a_random_pick": fmean(by_chance),
        "mean_share_of_tokens": fmean(cost),
    }
    return {"templates": [], "rows": [], "rival": figures}


ARMS: dict[str, Callable[[Tuner], dict[str, Any]]] = {
    "tuned": Tuner.run,
    "random": random_search,
    "gepa": gepa,
    "racing": replayed_races,
}


class _Printing(Watcher):
    def noted(self, task_id: str, remark: str, detail: bool) -> None:
        print(remark, flush=True)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("bugs")
    parser.add_argument("--arms", nargs="+", choices=ARMS, default=list(ARMS))
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--json", type=Path, required=True)
    parser.add_argument("--allowance", type=int, default=250_000)
    parser.add_argument("--limit", type=int, default=180)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    settings = {name: getattr(options, name) for name in ("allowance", "limit", "seed")}
    for arm in options.arms:
        job = type(arm, (TuneJob,), {"search": staticmethod(ARMS[arm])})
        invocation = Invocation(options.bugs, settings | {"calls": 1, "generations": 100}, options.out / arm)
        ended = runner.start(job, invocation, _Printing())
        if ended.pause:
            raise SystemExit(str(ended.pause))
        rows = [json.loads(line) for line in (ended.folder / "tasks.jsonl").read_text().splitlines()]
        figures = {name: ended.summary[name] for name in _KEPT if name in ended.summary}
        if rows:
            figures["toml"] = (ended.folder / "templates.toml").read_text()
            figures["bugs"] = {
                row["task_id"]: f"{row['function']} {row['solved']:d} {row['tokens']}" for row in rows
            }
        earlier = json.loads(options.json.read_text()) if options.json.exists() else {}
        options.json.write_text(
            json.dumps(earlier | {"settings": ended.summary["settings"], arm: figures}, indent=1) + "\n"
        )


if __name__ == "__main__":
    main()
