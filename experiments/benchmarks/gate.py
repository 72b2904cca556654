"""Simulates whole tunings whose true scores are known, and counts how often a dearer prompt is recommended.

The default prompt is right on each row with a given probability. Every other prompt costs more, and has the
same probability plus a given gain. All results are independent, which is the noisiest case: real prompts
tend to fail on the same rows.
"""

import argparse
import json
from collections.abc import Sequence
from pathlib import Path
from random import Random

from epic.core.prompt import Prompt
from epic.operators.genome import Genome
from epic.tune.evaluator import Evaluator, Pair
from epic.tune.settings import TuneSettings
from epic.tune.sizing import default_allowance
from epic.tune.splits import FEWEST_TO_VALIDATE, ROW_SHARES, by_function
from epic.tune.trials import Trials
from epic.tune.tuner import Tuner
from epic.tune.workload import Trial

_TOKENS = 100
_GENES = ("a", "b", "c", "d", "e")
CASES = [
    *((rows, 0.7, gain) for gain in (0, 0.2, 0.1, 0.05) for rows in (200, 40)),
    (200, 0.5, 0),
    (200, 0.5, 0.2),
]
"""The number of rows, the default's true score, and the true gain."""


class Coins(Evaluator):
    """A prompt has five switches, and each that is on adds a tenth to its cost."""

    def __init__(self, base: float, gain: float, seed: int) -> None:
        default = Prompt((), tuple((name, False) for name in _GENES))
        self.genome = Genome(default, dict.fromkeys(_GENES, (False, True)), places=())
        self._base, self._gain, self._rng = base, gain, Random(seed)

    def evaluate(self, pairs: Sequence[Pair], room: float) -> dict[Pair, Trial]:
        done = {}
        for prompt, item in pairs:
            switches = sum(bool(value) for _, value in prompt.settings)
            tokens = _TOKENS + switches * _TOKENS // 10
            room -= tokens
            if room < 0:
                break
            right = self._rng.random() < self._base + self._gain * bool(switches)
            done[prompt, item] = Trial(right, float(right), tokens)
        return done


def recommends(rows: int, base: float, gain: float, seed: int) -> bool:
    """Return whether a tuning at the defaults for a user's own prompt recommends a dearer prompt."""
    settings = TuneSettings.parse({"seed": seed, "token_weight": 0.05})
    splits = by_function({str(n): str(n) for n in range(rows)}, seed, "row", "", ROW_SHARES)
    trials = Trials(Coins(base, gain, seed), settings.plugins()["fitness"])
    allowance = default_allowance(len(splits.training), 1.25 * _TOKENS)
    few = len(splits.validation) < FEWEST_TO_VALIDATE
    return bool(Tuner(trials, splits, settings, allowance, cross_validates=few).run()["improved"])


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=200)
    parser.add_argument("--json", type=Path, required=True, help="the same file continues the work")
    options = parser.parse_args(arguments)
    results = json.loads(options.json.read_text()) if options.json.exists() else {}
    for rows, base, gain in CASES:
        key = f"{rows} rows, {base:.0%} right, {100 * gain:+.0f} points"
        if key not in results:
            count = sum(recommends(rows, base, gain, seed) for seed in range(options.seeds))
            results[key] = {"recommended": count, "of": options.seeds}
            options.json.write_text(json.dumps(results, indent=1) + "\n")
        print(f"{key}: {results[key]['recommended'] / results[key]['of']:.1%}", flush=True)


if __name__ == "__main__":
    main()
