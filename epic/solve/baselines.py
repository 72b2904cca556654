"""The methods that evolve nothing. They get the same tests, extraction and limits as `epic`."""

from collections.abc import Callable

from epic.core.calls import Request
from epic.core.seeds import derive_seed
from epic.engine.individual import Individual
from epic.solve.search import Ending, SolveSearch
from epic.source.replies import clean


def direct(search: SolveSearch) -> Ending:
    search.score(Individual(0, 0, search.original, "original"))
    return search.end("one call")


def retry(search: SolveSearch) -> Ending:
    return _until_passed(search, "resample", lambda request: request)


def reflexion(search: SolveSearch) -> Ending:
    """Shinn et al. (2023): the model explains its last failure, and tries again with that in view."""

    def with_reflection(request: Request) -> Request:
        last, builder = search.tried[-1], search.builder
        failure = builder.failure(last.score.evidence["completion"], search.failures(last))
        asked = builder.reflection_request(failure, request.temperature, derive_seed(request.seed, "reflect"))
        reflection = asked.prefill + search.ask(asked, "reflection").samples[0].text
        return builder.with_reflection(request, failure, clean(reflection).strip())

    return _until_passed(search, "reflection", with_reflection)


def _until_passed(search: SolveSearch, operator: str, amend: Callable[[Request], Request]) -> Ending:
    """The temperature rises from 0.3 to 1, since at 0 a model tends to repeat its mistake."""
    direct(search)
    if not search.cases:
        return search.end("no tests")
    while search.tried[-1].score.objectives[0] < 1:
        if (number := len(search.tried)) == search.settings.prompts:
            return search.end("samples")
        individual = Individual(number, number, search.original, operator, (0,))
        search.score(individual, amend(search.request(individual, min(1.0, (2 + number) / 10))))
    return search.end("target")
