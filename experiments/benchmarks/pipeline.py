"""Tunes a pipeline of two model calls through `epic.optimize`, and with GEPA at the same allowance.

The first call sums up a bank customer's message, and the second classifies that summary alone. So a failure
may be the fault of either text. The same command continues. `tuning` says how to install GEPA.
"""

import argparse
import json
import sys
import threading
from collections.abc import Sequence
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

from joblib import Parallel, delayed

import epic
from epic.core.calls import Message, ModelClient, Request
from epic.core.errors import AllowanceSpent
from epic.core.seeds import derive_seed, digest
from epic.experiments.benchmarks.labelled_data import SETS, TRANSFERS, read_set
from epic.experiments.benchmarks.tuning_figures import Cell, table
from epic.experiments.benchmarks.tuning_gepa import Parts, Scored, run_gepa
from epic.fitness.metrics.classes import contains
from epic.models.gateway import Gateway
from epic.runs.pool import ResourcePool
from epic.runs.run import live_run
from epic.runs.settings import RunSettings
from epic.store.run import RunStore

Row = tuple[str, str]
START = {
    "summarise": "Say in at most ten words what the customer's problem is.",
    "classify": f"{SETS['banking'].instruction} Reply with that name alone.",
}
_BACKGROUND = (
    "The text is one of two system prompts. With the first, a model sums up a bank customer's message. "
    "With the second, it classifies that summary alone. Write a general instruction, and no case's answer."
)
"""GEPA's reflection sees one part at a time, where EPiC's sees both, so it is told how they fit together."""
_REPLY_TOKENS, _WORKERS = 24, 16
_TRAINING, _VALIDATION, _GEPA_VALIDATION = 200, 100, 24
"""GEPA scores every candidate on all its validation rows, so more of them would use up the allowance."""
_TOKEN_WEIGHT = 0.05


class Pipeline:
    """Both tuners get this same `evaluate`, with the same feedback."""

    def __init__(self, gateway: Gateway) -> None:
        self.gateway, self._lock = gateway, threading.Lock()
        self._locks: dict[str, threading.Lock] = {}

    def evaluate(self, parts: Parts, row: Row) -> dict[str, Any]:
        message, label = row
        summary, first = self._ask(parts["summarise"], message)
        reply, second = self._ask(parts["classify"], summary)
        feedback = f"Summary: {summary}\nReply: {reply}\nCorrect reply: {label}"
        score = contains(reply, label, classes=TRANSFERS).score
        return {"score": score, "feedback": feedback, "tokens": first + second}

    def evaluate_all(self, pairs: Sequence[tuple[Parts, Row]]) -> list[dict[str, Any]]:
        return list(Parallel(_WORKERS, prefer="threads")(delayed(self.evaluate)(*pair) for pair in pairs))

    def _ask(self, system: str, user: str) -> tuple[str, int]:
        request = Request((Message("system", system), Message("user", user)), _REPLY_TOKENS)
        with self._lock:  # An account serves one thread at a time, and equal requests share one.
            lock = self._locks.setdefault(scope := digest(request), threading.Lock())
        with lock:
            reply = self.gateway.account(scope).ask(request, "pipeline")
        return reply.samples[0].text.strip(), reply.tokens


def with_gepa(
    pipeline: Pipeline, training: Sequence[Row], validation: Sequence[Row], allowance: int, seed: int
) -> tuple[Parts, int]:
    """Return GEPA's parts and the tokens that it spent. A repeated trial is free, as it is for EPiC."""
    reflection = pipeline.gateway.account(f"gepa {seed}")
    paid: dict[str, int] = {}
    validation = validation[:_GEPA_VALIDATION]
    start = pipeline.evaluate_all([(START, row) for row in validation])
    token_price = _TOKEN_WEIGHT * sum(one["score"] for one in start) / sum(one["tokens"] for one in start)

    def evaluate(pairs: Sequence[tuple[Parts, Row]]) -> list[Scored]:
        results = pipeline.evaluate_all(pairs)
        new = {digest(pair): result["tokens"] for pair, result in zip(pairs, results, strict=True)}
        if sum((paid | new).values()) + reflection.tokens > allowance:
            raise AllowanceSpent
        paid.update(new)
        return [
            (one["score"] - token_price * one["tokens"], {"message": row[0], "feedback": one["feedback"]})
            for (_, row), one in zip(pairs, results, strict=True)
        ]

    def client() -> ModelClient:
        reflection.allowance = allowance - sum(paid.values())
        return reflection

    result, _ = run_gepa(START, evaluate, client, (training, validation), seed, _BACKGROUND)
    return dict(result.best_candidate), sum(paid.values()) + reflection.tokens


def run_cell(pipeline: Pipeline, method: str, seed: int, options: argparse.Namespace) -> Cell:
    rows, test = read_set(options.checkouts, "banking", options.test_rows)
    rows = Random(derive_seed(seed, "splits")).sample(rows, min(len(rows), _TRAINING + _VALIDATION))
    training, validation = rows[: 2 * len(rows) // 3], rows[2 * len(rows) // 3 :]
    if method == "gepa":
        parts, tokens = with_gepa(pipeline, training, validation, options.allowance, seed)
    else:
        given = {"seed": seed, "allowance": options.allowance, "workers": _WORKERS} | options.settings
        folder = options.out / f"epic-{seed}"
        found = epic.optimize(
            START, pipeline.evaluate, training, validation=validation, test=[], out=folder, **given
        )
        parts, tokens = found.best, found.summary["tuning_tokens"]
    before, after = (pipeline.evaluate_all([(one, row) for row in test]) for one in (START, parts))
    totals = [{"tokens": sum(one["tokens"] for one in side)} for side in (before, after)]
    solved = ["".join(str(int(one["score"])) for one in side) for side in (before, after)]
    return {
        "parts": parts,
        "tuning_tokens": tokens,
        "test": {"default": totals[0], "winner": totals[1]},
        "groups": " ".join(map(str, range(len(test)))),
        "default_solved": solved[0],
        "solved": solved[1],
    }


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--methods", nargs="+", choices=("epic", "gepa"), default=["epic", "gepa"])
    parser.add_argument("--seeds", nargs="+", type=int, default=[0, 1, 2])
    parser.add_argument("--checkouts", type=Path, required=True, help="the folder that holds Banking77's")
    parser.add_argument("--rivals", help="the folder that holds GEPA")
    parser.add_argument("--allowance", type=int, default=60_000)
    parser.add_argument("--test-rows", type=int, default=100)
    parser.add_argument("--settings", type=json.loads, default={}, help='as JSON: {"model": "NAME"}')
    parser.add_argument("--out", type=Path, required=True)
    parser.add_argument("--json", type=Path, required=True)
    options = parser.parse_args(arguments)
    sys.path += [options.rivals] if options.rivals else []
    cells = json.loads(options.json.read_text()) if options.json.exists() else {}
    settings = RunSettings.parse(options.settings)
    with (
        ResourcePool() as pool,
        RunStore.start(options.out / "calls", {"job": "pipeline", "model": settings.model}) as store,
        live_run(store, settings, pool.models(settings)) as run,
    ):
        pipeline = Pipeline(run.gateway)
        for seed, method in product(options.seeds, options.methods):
            if (key := f"pipeline {method} {seed}") not in cells:
                cells[key] = run_cell(pipeline, method, seed, options)
                options.json.write_text(json.dumps(cells, indent=1) + "\n")
    print(*table(cells), sep="\n")


if __name__ == "__main__":
    main()
