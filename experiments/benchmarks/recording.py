"""Records a table of prompts by items from the tuner's own genome, for `epic tune` to search with no model.

Every combination of a few genes meets every training and validation item once. No test item is used. Give
the command again to continue.
"""

import argparse
import json
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import product
from pathlib import Path
from random import Random
from typing import Any

from epic.core.prompt import Prompt, Section, Value
from epic.experiments.benchmarks.labelled_data import write_set
from epic.operators import form
from epic.operators.examples import with_examples
from epic.operators.genome import Genome
from epic.operators.words.retrieval import typical_words
from epic.runs import runner
from epic.runs.invocation import Invocation
from epic.runs.run import Run
from epic.runs.watcher import Watcher
from epic.tune.job import TuneJob

Variants = Iterator[tuple[dict[str, Value], Prompt]]


def _combinations(**genes: tuple[Value, ...]) -> Iterator[dict[str, Any]]:
    return (dict(zip(genes, values, strict=True)) for values in product(*genes.values()))


def for_code(genome: Genome) -> Variants:
    """Three of the bundled forms, with or without worked examples and a request for brevity."""
    by_name = {"description": genome.default, "docstring": genome.forms[0], "stub": genome.forms[2]}
    examples = genome.forms[1].demonstrations
    for genes in _combinations(shots=(0, 2), form=tuple(by_name), brief=(False, True)):
        prompt = by_name[genes["form"]].with_settings(brief=genes["brief"])
        yield (
            genes,
            replace(prompt.with_settings(shots=2), demonstrations=examples) if genes["shots"] else prompt,
        )


def for_labels(genome: Genome) -> Variants:
    """The layouts of a labelled prompt, with or without typical words for each label."""
    texts = {one.item: " ".join(text for _, text in one.values) for one in genome.examples}

    def typical(items: Any) -> list[str]:
        return typical_words([texts[item] for item in items], list(texts.values()))

    breeding = form.Breeding(genome, lambda text, seed: text, genome.examples, typical_words=typical)
    instruction, text = genome.default.sections
    terse, cue = genome.spare[:2]
    shown = {"none": (0, ""), "inline": (4, "inline"), "turns": (4, "turns")}
    inputs = {
        "plain": (text,),
        "system": (text,),
        "cue": (text, cue),
        "in reply": (replace(text, text=f"Text: {text.text}", place="reply"), cue),
    }
    both = False, True
    for genes in _combinations(examples=tuple(shown), words=both, format=both, layout=tuple(inputs)):
        sections: list[Section] = [instruction, *([terse] if genes["format"] else [])]
        if genes["layout"] == "system":
            sections = [replace(section, place="system") for section in sections]
        prompt = replace(genome.default, sections=(*sections, *inputs[genes["layout"]]))
        prompt = prompt.with_settings(stop="\n") if cue in prompt.sections else prompt
        prompt = form.label_words(prompt, Random(0), breeding) if genes["words"] else prompt
        count, style = shown[genes["examples"]]
        yield genes, with_examples(prompt, genome.examples, count, style, "fixed", Random(0))


def record(
    source: str, settings: dict[str, Any], variants: Callable[[Genome], Variants], folder: Path, table: Path
) -> None:
    """Run every variant on every item, and write the table. `folder` holds the run."""

    class Recording(TuneJob):
        def work(self, item: str, run: Run, watcher: Watcher) -> None:
            with self.plan.workload(run.gateway.account("traits"), run.store, self.pool) as workload:
                trials, splits = self.tuner(workload, run, watcher).trials, self.plan.splits
                lines = []
                for genes, prompt in variants(trials.evaluator.genome):
                    [own] = trials.results([prompt], splits.training + splits.validation)
                    row = {
                        "genes": genes,
                        "scores": [int(t.solved) for t in own],
                        "tokens": [t.tokens for t in own],
                    }
                    lines.append(json.dumps(row, separators=(",", ":")) + "\n")
                    table.write_text("".join(lines))
                    print(genes, sum(t.solved for t in own), "of", len(own), flush=True)

    runner.start(Recording, Invocation(source, settings, folder), Watcher()).whole()


def main(arguments: list[str] | None = None) -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("name", choices=("agnews", "mbpp"))
    parser.add_argument("--checkouts", type=Path, help="for agnews, the folder that holds beeevita/EvoPrompt")
    parser.add_argument("--out", type=Path, required=True, help="the folder for the run")
    parser.add_argument("--table", type=Path, required=True)
    options = parser.parse_args(arguments)
    if options.name == "mbpp":
        record("mbpp+", {"tests": "examples"}, for_code, options.out / "mbpp", options.table)
    elif options.checkouts:
        prompt, settings = write_set(options.checkouts, "agnews", options.out / "data")
        record(
            str(prompt),
            {**settings, "limit": 140, "max_tokens": 16},
            for_labels,
            options.out / "agnews",
            options.table,
        )
    else:
        parser.error("agnews needs --checkouts")


if __name__ == "__main__":
    main()
