"""How many of HumanEval's docstrings a word mutation changes, and how many words in each."""

import json
import random
import statistics

from epic.core.seeds import derive_seed
from epic.datasets.catalog import load_problems
from epic.operators.words.mutator import WordMutator
from epic.source.stubs import split_stub

SEEDS = range(20)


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
    mutator.load()
    result = {
        "docstrings": len(texts),
        "sources": mutator.sources(),
        "default": _reach(mutator, texts),
        "probability_1": _reach(WordMutator(1.0), texts),
        "threshold_0.7": _reach(WordMutator(choice="threshold"), texts),
        "threshold_0.3": _reach(WordMutator(choice="threshold", threshold=0.3), texts),
    }
    print(json.dumps(result, indent=2))


if __name__ == "__main__":
    main()
