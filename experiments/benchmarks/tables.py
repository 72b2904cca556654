"""Compares the default search with random search and Optuna's TPE on recorded tables. It calls no model.

Each seed gives half of a table's items to the search, and scores its first finalist on the other half. No
search reserves tokens for validation. Each rival runs with three sizes of its first sample, and the best
of them stands for it. Give the command again to continue.
"""

import argparse
import json
from collections.abc import Callable, Iterator, Sequence
from functools import cache, partial
from math import log, sqrt
from pathlib import Path
from random import Random
from statistics import fmean, stdev
from typing import Any

import numpy as np

from epic.core.errors import AllowanceSpent
from epic.core.prompt import Prompt
from epic.runs.operators import unrecorded
from epic.tune.searches.racing import racing
from epic.tune.searches.random_search import random_search
from epic.tune.settings import TuneSettings
from epic.tune.table import Row, TableEvaluator, read_table
from epic.tune.trials import Trials
from epic.tune.tuning import Tuning

SHARES = (0.5, 1.0, 2.0)
"""The compared allowances, as multiples of the one that is given."""
LADDER = (0.125, 0.25, *SHARES)
"""The default search also runs on less, to find the tokens with which it matches a rival."""
Search = Callable[[Tuning], Sequence[Prompt]]
Results = dict[str, list[float]]
"""By method and share of the allowance, each seed's held-out fitness."""


def tpe(tuning: Tuning, first_items: int) -> list[Prompt]:
    """Optuna's TPE over the genes. A prompt that it proposes again meets further items."""
    import optuna

    optuna.logging.set_verbosity(optuna.logging.ERROR)
    sampler = optuna.samplers.TPESampler(seed=tuning.settings.seed)
    study = optuna.create_study(direction="maximize", sampler=sampler)
    choices = tuning.breeder.genome.choices
    study.enqueue_trial(dict(tuning.default.settings))
    try:
        for _ in range(300):
            trial = study.ask()
            values: dict[str, Any] = {n: trial.suggest_categorical(n, list(v)) for n, v in choices.items()}
            prompt = tuning.default.with_settings(**values)
            met = len(tuning.results.get(prompt, ()))
            study.tell(trial, tuning.fitness(prompt, tuning.items[: met + first_items]))
    except AllowanceSpent:
        pass
    # Optuna's own best trial is often a lucky prompt with few items, so only well-measured ones compete.
    most = max(map(len, tuning.results.values()))
    return [
        max((prompt for prompt, own in tuning.results.items() if 2 * len(own) >= most), key=tuning.fitness)
    ]


RIVALS: dict[str, Search] = {
    **{f"random/{size}": partial(random_search, first_items=size) for size in (4, 8, 16)},
    **{f"tpe/{size}": partial(tpe, first_items=size) for size in (8, 16, 32)},
}


def fitness(row: Row, items: Sequence[int], token_weight: float) -> float:
    """Return the row's fitness over all recorded samples of these items."""
    score, tokens = (
        fmean(sum(cells[n]) / len(cells[n]) for n in items) for cells in (row.scores, row.tokens)
    )
    return float(score / (tokens / 1000) ** token_weight)


def held_out_fitness(
    rows: Sequence[Row], search: Search, allowance: float, weight: float, seed: int
) -> float:
    """Run one search, and return its choice's fitness on the items that it never saw."""
    evaluator, settings = TableEvaluator(rows, seed), _settings(weight).model_copy(update={"seed": seed})
    items = Random(seed).sample(evaluator.items, len(evaluator.items))
    training, held_out = items[::2], items[1::2]
    trials = Trials(evaluator, settings.plugins()["fitness"])
    tuning = Tuning(trials, training, settings, None, unrecorded, lambda _: allowance, lambda *_: None)
    try:
        chosen = search(tuning)[0]
    except AllowanceSpent:
        chosen = tuning.ranked()[0] if tuning.results else tuning.default
    return fitness(evaluator.rows[chosen], list(map(int, held_out)), weight)


@cache
def _settings(token_weight: float) -> TuneSettings:
    return TuneSettings.parse({"token_weight": token_weight})


def report(results: Results) -> Iterator[str]:
    """Yield a line for each allowance: the means, the paired lead, and the tokens that match the rival."""
    ladder = np.maximum.accumulate([fmean(results[f"epic {share}"]) for share in LADDER])
    for share in SHARES:
        ours = results[f"epic {share}"]
        best = {
            kind: max((results[f"{name} {share}"] for name in RIVALS if name.startswith(kind)), key=fmean)
            for kind in ("random", "tpe")
        }
        rival = max(best.values(), key=fmean)
        gaps = [one - other for one, other in zip(ours, rival, strict=False)]
        lead = f"{fmean(gaps):+.1f} ± {1.96 * stdev(gaps) / sqrt(len(gaps)):.1f}"
        needed = f"{np.exp(np.interp(fmean(rival), ladder, [log(one) for one in LADDER])) / share:.0%}"
        matched = needed if fmean(rival) <= ladder[-1] else f"over {needed}"
        means = ", ".join(f"{name} {fmean(own):.1f}" for name, own in {"epic": ours, **best}.items())
        yield f"x{share}: {means}; lead {lead}; matches the better rival with {matched} of its tokens"


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", type=Path)
    parser.add_argument("--allowance", type=int, required=True, help="the middle one of the three")
    parser.add_argument("--token-weight", type=float, default=0.33)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--json", type=Path, required=True)
    options = parser.parse_args(arguments)
    rows, weight = read_table(options.table), options.token_weight
    best = max(fitness(row, range(len(row.scores)), weight) for row in rows)
    results: Results = json.loads(options.json.read_text()) if options.json.exists() else {}
    cells: list[tuple[str, Search, float]] = [("epic", racing, share) for share in LADDER]
    cells += [(name, search, share) for name, search in RIVALS.items() for share in SHARES]
    for name, search, share in cells:
        own = results.setdefault(f"{name} {share}", [])
        for seed in range(len(own), options.seeds):
            found = held_out_fitness(rows, search, share * options.allowance, weight, seed)
            own.append(round(100 * found / best, 1))
        options.json.write_text(json.dumps(results, separators=(",", ":")) + "\n")
    print(*report(results), sep="\n")


if __name__ == "__main__":
    main()
