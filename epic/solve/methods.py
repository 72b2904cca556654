"""The ways to search: EPiC, and the two baselines."""

from collections.abc import Callable, Iterator
from functools import partial
from random import Random
from typing import NamedTuple

from epic.core.prompt import Prompt
from epic.core.seeds import digest
from epic.engine.evolution import Evolution, Operators
from epic.engine.individual import Individual, Score
from epic.engine.stopping import StoppingRule
from epic.operators.rewording import Reword, mutate_prose
from epic.operators.rewriting import Rewriter
from epic.solve.phrasing import with_tests
from epic.solve.search import Search


class Ending(NamedTuple):
    chosen: Individual
    reason: str


def direct(search: Search) -> Ending:
    search.score(Individual(0, 0, search.original, "original"))
    return Ending(search.best, "one call")


def retry(search: Search) -> Ending:
    """Resample the original prompt, at a temperature rising from 0.3 to 1, as often as `epic` may try."""
    for number in range(search.settings.candidates):
        temperature = min(1.0, (2 + number) / 10) if number else 0.0
        operator, parents = ("resample", (0,)) if number else ("original", ())
        score = search.score(Individual(number, number, search.original, operator, parents), temperature)
        if not search.cases:
            return Ending(search.best, "no tests")
        if score.objectives[0] == 1:
            return Ending(search.best, "target")
    return Ending(search.best, "samples")


def epic(search: Search) -> Ending:
    settings = search.settings
    operators = Operators(
        first_population=partial(_elaborate, search),
        mutate=partial(mutate_prose, _rewording(search)),
        roulette_elite=settings.elite == "roulette",
    )
    rule = StoppingRule(settings.generations, settings.patience, target=1.0)
    evolution = Evolution(search.original, operators, settings.population_size, rule, search.seed)
    while generation := evolution.ask():
        evolution.tell(_score_until_solved(search, generation))
        if not search.cases:
            return Ending(evolution.best, "no tests")
    return Ending(evolution.best, str(evolution.stop_reason))


METHODS: dict[str, Callable[[Search], Ending]] = {"epic": epic, "direct": direct, "retry": retry}


def _score_until_solved(search: Search, generation: list[Individual]) -> Iterator[tuple[Individual, Score]]:
    for individual in generation:
        known = next((other.score for other in search.tried if other.prompt == individual.prompt), None)
        # As published, every prompt is sent again in every generation, the elite too.
        if known and search.settings.preset != "paper":
            search.record(individual, score := Score(known.objectives, {**known.evidence, "tokens": 0}))
        else:
            score = search.score(individual)
        yield individual, score
        if score.objectives[0] == 1:
            return


def _elaborate(search: Search, original: Prompt, size: int, seed: int) -> list[Prompt]:
    """The model's rewrites of the description, each with the visible tests (EPiC, section 3.2.1)."""
    rewriter = Rewriter(search.asker, partial(search.phrasing.prose_request, "rewrite", 0.9), "rewrite")
    descriptions = rewriter.versions(original.section("description").text, size, seed)
    # Examples are in the prompt already.
    base = original if search.visible[0] == "examples" else with_tests(original, search.cases)
    return [base.with_text("description", description) for description in descriptions]


def _rewording(search: Search) -> Reword:
    mutator = search.settings.word_mutator()
    if mutator is None:
        return Rewriter(
            search.asker, partial(search.phrasing.prose_request, "mutate", 0.8), "mutation"
        ).reword

    def reword(text: str, seed: int) -> str:
        # Recorded, so that a replay needs no word data.
        compute = partial(mutator.mutate, text, Random(seed), search.phrasing.identifiers)
        return search.store.memo("mutation", digest(text, seed), compute)

    return reword
