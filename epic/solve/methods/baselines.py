"""The methods that evolve nothing. They get the same tests, extraction and limits as those that do."""

from collections.abc import Callable, Iterator

from epic.core.calls import Request
from epic.core.registry import register
from epic.core.seeds import derive_seed
from epic.engine.individual import Individual, Score
from epic.solve.search import SolveSearch
from epic.solve.settings import SolveSettings
from epic.solve.worst_case import PlannedCall
from epic.source.replies import clean

_TRIES = ("population_size", "generations")


def _retries(settings: SolveSettings, prompt: int) -> Iterator[PlannedCall]:
    yield from [PlannedCall(prompt, settings.reply_tokens)] * (settings.prompts - 1)


def _reflections(settings: SolveSettings, prompt: int) -> Iterator[PlannedCall]:
    """Each prompt also holds the last attempt and its failures, and then the reflection on them."""
    reply = settings.reply_tokens
    for _ in range(settings.prompts - 1):
        yield from (PlannedCall(prompt + 2 * reply, reply), PlannedCall(prompt + 3 * reply, reply))


@register("method", "direct", uses=(), uses_tests=False, worst_case=lambda settings, prompt: ())
def direct(search: SolveSearch) -> str:
    """Ask once, at temperature 0."""
    search.attempt(search.original)
    return "one call"


@register("method", "retry", uses=_TRIES, worst_case=_retries)
def retry(search: SolveSearch) -> str:
    """Ask again with the same prompt, until a program passes."""
    return _until_passed(search, "resample", lambda request: request)


@register("method", "reflexion", uses=_TRIES, worst_case=_reflections)
def reflexion(search: SolveSearch) -> str:
    """Shinn et al. (2023): the model explains its last failure, and tries again with that in view."""

    def with_reflection(request: Request) -> Request:
        return search.builder.with_reflection(request, *reflect(search, search.tried[-1].score, request))

    return _until_passed(search, "reflection", with_reflection)


def reflect(search: SolveSearch, failed: Score, next_request: Request) -> tuple[str, str]:
    """An attempt's failure in words, and the model's explanation of it."""
    builder, seed = search.builder, derive_seed(next_request.seed, "reflect")
    failure = builder.failure(failed.evidence["completion"], search.failures(failed))
    asked = builder.reflection_request(failure, next_request.temperature, seed)
    return failure, clean(asked.prefill + search.ask(asked, "reflection").samples[0].text).strip()


def _until_passed(search: SolveSearch, operator: str, amend: Callable[[Request], Request]) -> str:
    """Retry as the temperature rises from 0.3 to 1, since at 0 a model tends to repeat its mistake."""
    direct(search)
    if not search.cases:
        return "no tests"
    while search.tried[-1].score.objectives["pass_rate"] < 1:
        if (number := len(search.tried)) == search.settings.prompts:
            return "samples"
        individual = Individual(number, number, search.original, operator, (0,))
        search.score(individual, amend(search.request(individual, min(1.0, (2 + number) / 10))))
    return "target"
