"""How a task's prompt is changed."""

from collections.abc import Callable
from functools import partial
from random import Random

from epic.core.prompt import Prompt
from epic.core.seeds import derive_seed
from epic.engine.evolution import Operators
from epic.operators.rewording import mutate_prose
from epic.operators.rewriting import Rewriter
from epic.runs.words import recorded_rewording
from epic.solve.prompt_builder import with_hints
from epic.solve.search import SolveSearch


def rewriter(search: SolveSearch, text: str, temperature: float, purpose: str) -> Rewriter:
    client, builder = search.rewriter
    return Rewriter(client, partial(builder.prose_request, text, temperature), purpose)


def mutation(search: SolveSearch) -> Callable[[Prompt, int], Prompt]:
    if words := search.settings.word_mutator():
        return partial(mutate_prose, recorded_rewording(words, search.store, search.builder.identifiers))
    return partial(mutate_prose, rewriter(search, "mutate", 0.8, "mutation").reword)


def cheap_operators(search: SolveSearch, missing_imports: Callable[[], list[str]]) -> Operators:
    """A prompt's words change, it may ask for brief code, and it gains the imports that failures lacked."""
    settings, reword = search.settings, mutation(search)

    def child(parent: Prompt, seed: int, brief: bool) -> Prompt:
        imports = missing_imports() if settings.uses("imports") else []
        return with_hints(reword(parent, seed), imports, brief=brief and settings.uses("brevity"))

    def first_population(original: Prompt, size: int, seed: int) -> list[Prompt]:
        return [child(original, derive_seed(seed, number), number % 2 == 0) for number in range(size)]

    def mutate(parent: Prompt, seed: int) -> Prompt:
        return child(parent, seed, Random(seed).random() < 0.5)

    return Operators(first_population, mutate, roulette_elite=settings.elite == "roulette")
