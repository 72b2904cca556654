"""Algorithm 1 of the EPiC paper, as published."""

from collections.abc import Iterator
from functools import partial

from epic.core.prompt import Prompt
from epic.core.registry import register
from epic.engine.evolution import Evolution
from epic.engine.individual import Child, Individual, Score
from epic.engine.stopping import StoppingRule
from epic.solve.prompt_builder import with_tests
from epic.solve.search import SolveSearch
from epic.solve.settings import EVOLUTION, SolveSettings
from epic.solve.variation import chosen_operators
from epic.solve.worst_case import PlannedCall, mutation_calls


def _worst_case(settings: SolveSettings, prompt: int) -> Iterator[PlannedCall]:
    size, reply = settings.population_size, settings.reply_tokens
    for generation in range(1, settings.generations + 1):
        if generation == 1:
            yield from [PlannedCall(prompt, reply, rewrites=True)] * size
        else:
            yield from mutation_calls(settings, size - 1, prompt)
        # The rewritten description, and the tests that the prompt shows, are each a reply long at most.
        yield from [PlannedCall(prompt + 2 * reply, reply)] * size


@register(
    "method", "paper", uses=(*EVOLUTION, "rewriter"), defaults={"tests": "generated"}, worst_case=_worst_case
)
def paper(search: SolveSearch) -> str:
    settings = search.settings
    operators = chosen_operators(
        search, partial(_elaborate, search), lambda parent, seed: Child(search.mutate(parent, seed))
    )
    rule = StoppingRule(settings.generations, settings.patience)
    evolution = Evolution(search.original, operators, settings.population_size, rule, search.seed)
    while generation := evolution.ask():
        evolution.tell(_score_until_solved(search, generation))
        if not search.cases or search.tried[-1].score.objectives["pass_rate"] == 1:
            return "target" if search.cases else "no tests"
    if not settings.fitness:  # As published, the last generation's best is the answer.
        search.choice = evolution.best
    return str(evolution.stop_reason)


def _score_until_solved(
    search: SolveSearch, generation: list[Individual]
) -> Iterator[tuple[Individual, Score]]:
    """Every prompt is sent again in every generation, the elite too."""
    for individual in generation:
        yield individual, (score := search.score(individual))
        if score.objectives["pass_rate"] == 1:
            return


def _elaborate(search: SolveSearch, original: Prompt, size: int, seed: int) -> list[Child]:
    """The model's rewrites of the description, each with the visible tests (section 3.2.1)."""
    descriptions = search.rewriting("rewrite", 0.9, "rewrite").versions(
        original.section("description").text, size, seed
    )
    # Examples are in the prompt already.
    base = original if search.visible[0] == "examples" else with_tests(original, search.cases)
    return [Child(base.with_text("description", text), "first population") for text in descriptions]
