"""Hands the operators and the fitness function that a run's settings name to the engine, and checks them."""

import math
from collections.abc import Callable, Mapping, Sequence
from functools import partial
from numbers import Real
from random import Random
from reprlib import repr as shortened
from typing import Any

from epic.core.evaluation import Evaluation
from epic.core.prompt import Prompt
from epic.core.registry import Plugin
from epic.core.seeds import digest
from epic.engine.evolution import Crossover, Selection
from epic.engine.individual import Individual
from epic.operators.form import Breeding
from epic.operators.mutators import MutationContext
from epic.operators.rewording import Reword, mutate_prose
from epic.operators.words.mutator import WordMutator
from epic.store.run import RunStore


def recorded_rewording(mutator: WordMutator, store: RunStore, identifiers: Sequence[str] = ()) -> Reword:
    """Word mutation whose results are recorded, so that a replay needs no word data."""

    def reword(text: str, seed: int) -> str:
        compute = partial(mutator.mutate, text, Random(seed), identifiers)
        return store.memo("mutation", digest(text, seed), compute)

    return reword


def mutation(
    mutator: Plugin, store: RunStore, similar_words: Reword, rewrite: Reword, breeding: Breeding | None = None
) -> Callable[[Prompt, int], Prompt]:
    """A function from a parent and a seed to a child. A mutator of text gets each prose section in turn."""

    def reword(text: str, seed: int) -> str:
        compute = partial(_returning, str, "text", mutator, text, Random(seed))
        return str(store.memo("mutation", digest(mutator.name, text, seed), compute))

    def mutate(prompt: Prompt, seed: int) -> Prompt:
        context = MutationContext(seed, similar_words, rewrite, breeding)
        child: Prompt = _returning(Prompt, "a Prompt", mutator, prompt, Random(seed), context)
        return child

    return partial(mutate_prose, reword) if mutator.takes_text else mutate


def crossover(plugin: Plugin | None) -> Crossover | None:
    return plugin and partial(_returning, Prompt, "a Prompt", plugin)


def selection(plugin: Plugin) -> Selection:
    def select(population: Sequence[Individual], count: int, rng: Random) -> list[Individual]:
        parents = list(_returning(Sequence, "a list", plugin, list(population), count, rng))
        if len(parents) != count or any(one not in population for one in parents):
            raise plugin.error(f"must return {count} of the individuals that it is given.")
        return parents

    return select


def objectives(fitness: Plugin, results: Sequence[Evaluation]) -> dict[str, float]:
    """What a fitness function makes of a prompt's results. One number is the objective "fitness"."""
    value = fitness(list(results))
    named = value if isinstance(value, Mapping) else {"fitness": value}
    if not named or not all(isinstance(one, Real) and math.isfinite(one) for one in named.values()):
        raise fitness.error(f"must return a finite number, or a dict of them, not {shortened(value)}.")
    return {str(name): float(one) for name, one in named.items()}


def _returning(kind: type, expected: str, plugin: Plugin, *arguments: Any) -> Any:
    if not isinstance(result := plugin(*arguments), kind):
        raise plugin.error(f"must return {expected}, not {shortened(result)}.")
    return result
