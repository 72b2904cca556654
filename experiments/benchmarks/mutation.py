"""Word mutation on HumanEval's docstrings: its cost, and how much it changes.

Run it twice: the first run on a machine also builds the word data.
"""

import json
import random
import resource
import statistics
import sys
import time

from epic.core.seeds import derive_seed
from epic.datasets.catalog import load_problems
from epic.operators.words.mutator import WordMutator
from epic.source.stubs import split_stub

SEEDS = range(20)


def _milliseconds(mutator: WordMutator, texts: list[str]) -> dict[str, float]:
    rng, times = random.Random(0), []
    for text in texts:
        start = time.thread_time()
        mutator.mutate(text, rng)
        times.append(1000 * (time.thread_time() - start))
    return {"median": round(statistics.median(times), 3), "max": round(max(times), 3)}


def _reach(mutator: WordMutator, texts: list[str]) -> dict[str, float]:
    counts = [
        sum(
            c.old.lower() not in ("a", "an")
            for c in mutator.changes(text, random.Random(derive_seed(seed, i)))
        )
        for i, text in enumerate(texts)
        for seed in SEEDS
    ]
    return {
        "share_changed": round(statistics.fmean(count > 0 for count in counts), 3),
        "words_changed": round(statistics.fmean(counts), 2),
    }


def main() -> None:
    texts = [split_stub(problem.task).description for problem in load_problems("humaneval").problems]
    mutator = WordMutator()
    start = time.process_time()
    mutator.load()
    load_seconds = time.process_time() - start
    peak_unit = 2**20 if sys.platform == "darwin" else 2**10
    result = {
        "docstrings": len(texts),
        "sources": mutator.sources(),
        "load_cpu_seconds": round(load_seconds, 2),
        "first_seen_cpu_ms": _milliseconds(mutator, texts),
        "warm_cpu_ms": _milliseconds(mutator, texts),
        # As in later generations: the text is new, and its words are not.
        "new_text_known_words_cpu_ms": _milliseconds(mutator, [text + " " for text in texts]),
        "default": _reach(mutator, texts),
        "probability_1": _reach(WordMutator(1.0), texts),
        "threshold_0.7": _reach(WordMutator(choice="threshold"), texts),
        "threshold_0.3": _reach(WordMutator(choice="threshold", threshold=0.3), texts),
        "peak_mb": resource.getrusage(resource.RUSAGE_SELF).ru_maxrss // peak_unit,
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
