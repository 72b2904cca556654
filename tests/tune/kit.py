"""Evaluators and tables whose true scores are known, for tunings that need no server."""

import json
from itertools import product
from random import Random

from epic.core.prompt import Prompt
from epic.operators.genome import Genome
from epic.tune.evaluator import Evaluator
from epic.tune.settings import TuneSettings
from epic.tune.splits import Splits
from epic.tune.trials import Trials
from epic.tune.tuner import Tuner
from epic.tune.workload import Trial

SWITCHES = ("helps", "harms", "idle", "dear")
OFF = Prompt((), tuple((name, False) for name in SWITCHES))


class Scripted(Evaluator):
    """`judge(prompt, number)` gives a Trial. `asked` lists every trial, in order."""

    def __init__(self, judge, genome=None, classes=lambda number: ""):
        self.genome = genome or Genome(OFF, dict.fromkeys(SWITCHES, (False, True)), places=())
        self._judge, self._classes, self.asked = judge, classes, []

    def evaluate(self, pairs, room):
        done = {}
        for prompt, item in pairs:
            trial = self._judge(prompt, int(item))
            if (room := room - trial.tokens) < 0:
                break
            done[prompt, item] = trial
        self.asked += done
        return done

    def class_of(self, item):
        return self._classes(int(item))


def outcome(right, tokens=100, **more):
    return Trial(bool(right), float(right), tokens, **more)


def by_switches(prompt, number):
    """Items differ in difficulty. One switch gains 30 points, one loses 20, and one doubles the cost."""
    on = dict(prompt.settings)
    right = Random(number).random() < 0.45 + 0.3 * on["helps"] - 0.2 * on["harms"]
    return outcome(right, 100 * (1 + on["dear"]) + 10 * on["idle"] + 10 * on["helps"])


def tuner(evaluator, sizes=(80, 60, 60), allowance=60_000, more=None, **settings):
    """The items are numbered through training, validation and the test."""
    items = [str(number) for number in range(sum(sizes))]
    first, second = sizes[0], sizes[0] + sizes[1]
    splits = Splits(items[:first], items[first:second], items[second:], {item: item for item in items})
    parsed = TuneSettings.parse({"token_weight": 0.05} | settings)
    return Tuner(Trials(evaluator, parsed.plugins()["fitness"]), splits, parsed, allowance, **(more or {}))


def write_table(path, items=200):
    with path.open("w") as file:
        for values in product((False, True), repeat=len(SWITCHES)):
            genes = dict(zip(SWITCHES, values, strict=True))
            trials = [by_switches(OFF.with_settings(**genes), number) for number in range(items)]
            row = {
                "genes": genes,
                "scores": [t.progress for t in trials],
                "tokens": [t.tokens for t in trials],
            }
            file.write(json.dumps(row) + "\n")
    return path
