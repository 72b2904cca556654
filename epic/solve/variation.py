"""How a task's prompt is changed."""

from collections.abc import Callable, Sequence
from random import Random

from epic.core.prompt import Prompt
from epic.core.seeds import derive_seed
from epic.engine.evolution import Mutation, Operators
from epic.engine.individual import Child
from epic.runs import operators
from epic.solve.prompt_builder import with_hints
from epic.solve.search import SolveSearch


def chosen_operators(
    search: SolveSearch,
    first_population: Callable[[Prompt, int, int], Sequence[Child]],
    mutate: Mutation,
) -> Operators:
    """A method's own operators, with the selection and the crossover that the settings name."""
    return Operators(
        first_population,
        mutate,
        operators.selection(search.plugins["selection"]),
        elite="roulette" if search.settings.elite == "roulette" else "best",
        cross=operators.crossover(search.plugins.get("crossover")),
    )


def cheap_operators(search: SolveSearch, missing_imports: Callable[[], list[str]]) -> Operators:
    """A prompt's words change, it may ask for brief code, and it gains the imports that failures lacked."""
    settings = search.settings

    def child(parent: Prompt, seed: int, brief: bool) -> Prompt:
        imports = missing_imports() if settings.uses("imports") else []
        return with_hints(search.mutate(parent, seed), imports, brief=brief and settings.uses("brevity"))

    def first_population(original: Prompt, size: int, seed: int) -> list[Child]:
        prompts = (child(original, derive_seed(seed, number), number % 2 == 0) for number in range(size))
        return [Child(prompt, "first population") for prompt in prompts]

    def mutate(parent: Prompt, seed: int) -> Child:
        return Child(child(parent, seed, Random(seed).random() < 0.5))

    return chosen_operators(search, first_population, mutate)
