"""The ways to search for a patch. Each returns at its own limits, or raises AllowanceSpent."""

from collections.abc import Callable
from dataclasses import replace

from epic.repair.attempts import Attempt
from epic.repair.prompt_builder import RepairPromptBuilder
from epic.repair.search import RepairSearch

CALLS_A_ROUND = 10
MULTIPLICATIONS = 5
CHAT_TRIES = 200
CHAT_LENGTH = 3


def cigar(search: RepairSearch) -> None:
    """CigaR (Hidvégi et al., 2024), section 3."""
    for builder, calls in search.each_round(CALLS_A_ROUND, search.settings.rounds):  # Each is a reboot.
        cigar_round(search, builder, calls)
        if search.plausible:
            return _multiply(search, builder)


def cigar_round(search: RepairSearch, builder: RepairPromptBuilder, calls: int) -> list[Attempt]:
    share_ends = search.client.tokens + search.settings.allowance // search.settings.rounds
    attempts = search.ask(builder, builder.initiation(), "initiation")
    best = next((attempt for attempt in attempts if attempt.compiles), attempts[0])
    for call in range(1, calls):
        # A round that outlasted its share of the allowance would starve the later sites.
        if search.plausible or (call > 1 and search.client.tokens >= share_ends):
            break
        attempts += search.ask(builder, builder.improvement(_history(best, attempts)), "improvement")
    return attempts


def _history(best: Attempt, attempts: list[Attempt]) -> list[Attempt]:
    """The best partial patch, and then the other distinct ones that ran, newest first."""
    others = {a.patch: a for a in attempts if a.compiles and a.patch != best.patch}
    return [best, *reversed(others.values())]


def _multiply(search: RepairSearch, builder: RepairPromptBuilder) -> None:
    for _ in range(MULTIPLICATIONS):
        if not search.satisfied:
            search.ask(builder, builder.multiplication(search.plausible), "multiplication")


def chatrepair(search: RepairSearch) -> None:
    """ChatRepair (Xia and Zhang, 2023): one sample a call, in short conversations with feedback."""
    tries = 0
    for builder, calls in search.each_round(CHAT_LENGTH, CHAT_TRIES):
        tries += _converse(search, builder, min(calls, CHAT_TRIES - tries))
        if search.plausible or tries == CHAT_TRIES:
            break
    for _ in range(CHAT_TRIES - tries):
        if not search.satisfied:
            search.ask(builder, replace(builder.multiplication(search.plausible), n=1), "multiplication")


def _converse(search: RepairSearch, builder: RepairPromptBuilder, most: int) -> int:
    """Return the number of tries made."""
    request = replace(builder.initiation(), n=1)
    for tries in range(1, most + 1):
        [sample] = search.sample(request, "initiation" if tries == 1 else "feedback")
        attempt = search.attempt(builder, request, sample)
        if search.plausible or not (longer := builder.feedback(request, sample, attempt)):
            break
        request = longer
    return tries


STRATEGIES: dict[str, Callable[[RepairSearch], None]] = {"cigar": cigar, "chatrepair": chatrepair}
