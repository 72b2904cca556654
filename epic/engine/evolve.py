"""The engine, for anyone who has a prompt and a scoring function."""

import math
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import partial
from random import Random
from typing import SupportsFloat

from epic.core.arguments import checked
from epic.core.errors import InputError
from epic.core.notices import log
from epic.core.prompt import Prompt
from epic.engine.evolution import Evolution, Operators, mutants
from epic.engine.individual import Child, Individual, Score
from epic.engine.stopping import StoppingRule
from epic.operators.rewording import mutate_prose
from epic.operators.words.data import reword_prose
from epic.operators.words.mutator import WordMutator


@dataclass(frozen=True)
class Evolved:
    prompt: str
    """The best seen. Of equals, the earliest."""
    score: float
    history: tuple[tuple[str, float], ...]
    """Every prompt that was evaluated, with its score, in order. The first is the original."""
    stop_reason: str
    """One of "target", "generations", "stalled" and "nothing to mutate"."""


@checked
def evolve(
    prompt: str,
    evaluate: Callable[[str], float],
    *,
    target: float | None = None,
    population_size: int = 5,
    generations: int = 3,
    patience: int | None = None,
    mutation_probability: float = 0.4,
    mutate: Callable[[str, Random], str] | None = None,
    seed: int = 0,
) -> Evolved:
    """Search for the wording of `prompt` that `evaluate` scores highest.

    No prompt is evaluated twice, and the search ends at the first score that reaches `target`.
    Mutation is by similar words, and leaves the prompt's examples, labels and data alone. A `mutate` of
    your own gets the whole text. Either way, placeholders such as `{code}` stay.

    Args:
        prompt: The text to start from.
        evaluate: Returns any finite number for a text. More is better.
        target: A score that is good enough.
        population_size: The prompts in a generation.
        generations: The most generations after the original.
        patience: Stop after this many bred generations with no gain.
        mutation_probability: The chance that a word with a synonym is replaced.
        mutate: Takes a text and a generator and returns a new text, in place of word mutation.
        seed: The same seed gives the same search.

    Returns:
        The best prompt with its score, every prompt that was evaluated, and why the search ended.
    """
    if population_size < 2 or generations < 0 or (patience is not None and patience < 1):
        raise InputError("population_size must be at least 2, generations at least 0, patience at least 1.")
    is_fixed = False
    if mutate is None:
        (words := WordMutator(mutation_probability)).load()
        mutate = partial(reword_prose, words)
        is_fixed = reword_prose(WordMutator(1.0), prompt, Random(seed)) == prompt

    def vary(parent: Prompt, seed: int) -> Child:
        return Child(mutate_prose(lambda text, own: mutate(text, Random(own)), parent, seed))

    rule = StoppingRule(generations, patience, target)
    evolution = Evolution(
        Prompt.of(prompt), Operators(partial(mutants, vary), vary), population_size, rule, seed
    )
    scores: dict[str, float] = {}

    def score(generation: list[Individual]) -> Iterator[tuple[Individual, Score]]:
        for individual in generation:
            if (text := individual.prompt.text) not in scores:
                scores[text] = _number(evaluate(text))
            yield individual, Score({"fitness": scores[text]})
            if rule.reached(scores[text]):
                return

    while generation := evolution.ask():
        evolution.tell(score(generation))
    best = evolution.best.prompt.text
    reason = str(evolution.stop_reason)
    if len(scores) == 1 and generations and reason != "target":
        why = "No word outside its examples and data has a synonym" if is_fixed else "No mutation changed it"
        log.warning("There was nothing to mutate, so only the original prompt was scored. %s.", why)
        reason = "nothing to mutate" if is_fixed else reason
    return Evolved(best, scores[best], tuple(scores.items()), reason)


def _number(value: object) -> float:
    if not isinstance(value, SupportsFloat) or not math.isfinite(value):
        raise InputError(f"evaluate must return a finite number, not {value!r}.")
    return float(value)
