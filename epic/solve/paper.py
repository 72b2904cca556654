"""Algorithm 1 of the EPiC paper, as published."""

from collections.abc import Iterator
from functools import partial

from epic.core.prompt import Prompt
from epic.engine.evolution import Evolution, Operators
from epic.engine.individual import Individual, Score
from epic.engine.stopping import StoppingRule
from epic.solve.prompt_builder import with_tests
from epic.solve.search import Ending, SolveSearch
from epic.solve.variation import mutation, rewriter


def paper(search: SolveSearch) -> Ending:
    settings = search.settings
    operators = Operators(
        first_population=partial(_elaborate, search),
        mutate=mutation(search),
        roulette_elite=settings.elite == "roulette",
    )
    rule = StoppingRule(settings.generations, settings.patience, target=1.0)
    evolution = Evolution(search.original, operators, settings.population_size, rule, search.seed)
    while generation := evolution.ask():
        evolution.tell(_score_until_solved(search, generation))
        if not search.cases:
            return Ending(evolution.best, "no tests")
    return Ending(evolution.best, str(evolution.stop_reason))


def _score_until_solved(
    search: SolveSearch, generation: list[Individual]
) -> Iterator[tuple[Individual, Score]]:
    """Every prompt is sent again in every generation, the elite too."""
    for individual in generation:
        yield individual, (score := search.score(individual))
        if score.objectives[0] == 1:
            return


def _elaborate(search: SolveSearch, original: Prompt, size: int, seed: int) -> list[Prompt]:
    """The model's rewrites of the description, each with the visible tests (section 3.2.1)."""
    descriptions = rewriter(search, "rewrite", 0.9, "rewrite").versions(
        original.section("description").text, size, seed
    )
    # Examples are in the prompt already.
    base = original if search.visible[0] == "examples" else with_tests(original, search.cases)
    return [base.with_text("description", description) for description in descriptions]
