"""Hands the operators and the fitness function that a run's settings name to the engine, and checks them."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from random import Random
from reprlib import repr as shortened
from types import UnionType
from typing import Any

from epic.core.evaluation import Evaluation
from epic.core.prompt import Prompt
from epic.core.registry import Plugin
from epic.core.seeds import digest
from epic.engine.evolution import Crossover, Mutation, Selection
from epic.engine.individual import Child, Individual
from epic.operators.form import Breeding
from epic.operators.mutators import MutationContext
from epic.operators.rewording import Reword, mutate_prose
from epic.operators.words.mutator import WordMutator

Memo = Callable[[str, str, Callable[[], Any]], Any]
"""Takes a kind, a key and a computation. It returns the recorded result, or else computes and records it."""


def unrecorded(kind: str, key: str, compute: Callable[[], Any]) -> Any:
    """The `Memo` of a search that has no run."""
    return compute()


def recorded_rewording(mutator: WordMutator, memo: Memo, identifiers: Sequence[str] = ()) -> Reword:
    """Return word mutation whose results are recorded, so that a replay needs no word data."""

    def reword(text: str, seed: int) -> str:
        compute = partial(mutator.mutate, text, Random(seed), identifiers)
        return str(memo("mutation", digest(text, seed), compute))

    return reword


def mutation(
    mutator: Plugin, memo: Memo, similar_words: Reword, rewrite: Reword, breeding: Breeding | None = None
) -> Mutation:
    """Return the mutator as the engine calls it. A mutator of text gets each prose section in turn."""

    def reword(text: str, seed: int) -> str:
        compute = partial(_returning, str, "text", mutator, text, Random(seed))
        return str(memo("mutation", digest(mutator.name, text, seed), compute))

    def mutate(prompt: Prompt, seed: int) -> Child:
        if mutator.takes_text:
            return Child(mutate_prose(reword, prompt, seed), mutator.name)
        context = MutationContext(seed, similar_words, rewrite, breeding)
        child = _returning(Prompt | Child, "a Prompt", mutator, prompt, Random(seed), context)
        return child if isinstance(child, Child) else Child(child, mutator.name)

    return mutate


def crossover(plugin: Plugin | None) -> Crossover | None:
    """Return the crossover, with its result checked."""
    return plugin and partial(_returning, Prompt, "a Prompt", plugin)


def selection(plugin: Plugin) -> Selection:
    """Return the selection, with its result checked."""

    def select(population: Sequence[Individual], count: int, rng: Random) -> list[Individual]:
        parents = list(_returning(Sequence, "a list", plugin, list(population), count, rng))
        if len(parents) != count or any(one not in population for one in parents):
            raise plugin.error(f"must return {count} of the individuals that it is given.")
        return parents

    return select


def objectives(fitness: Plugin, results: Sequence[Evaluation]) -> dict[str, float]:
    """Return what a fitness function makes of a prompt's results. One number is the objective "fitness"."""
    value = fitness(list(results))
    named = value if isinstance(value, Mapping) else {"fitness": value}
    if not named or not all(isinstance(one, Real) and math.isfinite(one) for one in named.values()):
        raise fitness.error(f"must return a finite number, or a dict of them, not {shortened(value)}.")
    return {str(name): float(one) for name, one in named.items()}


def _returning(kind: type | UnionType, expected: str, plugin: Plugin, *arguments: Any) -> Any:
    if not isinstance(result := plugin(*arguments), kind):
        raise plugin.error(f"must return {expected}, not {shortened(result)}.")
    return result
