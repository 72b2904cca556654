"""The ways to search for a patch. Each returns at its own limits, or raises AllowanceSpent."""

from collections.abc import Callable
from dataclasses import replace

from epic.repair.attempts import Attempt
from epic.repair.phrasing import Phrasing
from epic.repair.search import Search

CALLS_A_ROUND = 10
MULTIPLICATIONS = 5
CHAT_TRIES = 200
CHAT_LENGTH = 3


def cigar(search: Search) -> None:
    """CigaR (Hidvégi et al., 2024), section 3."""
    for phrasing, calls in search.each_round(CALLS_A_ROUND, search.settings.rounds):  # Each is a reboot.
        cigar_round(search, phrasing, calls)
        if search.plausible:
            return _multiply(search, phrasing)


def cigar_round(search: Search, phrasing: Phrasing, calls: int) -> list[Attempt]:
    share_ends = search.asker.tokens + search.settings.allowance // search.settings.rounds
    attempts = search.ask(phrasing, phrasing.initiation(), "initiation")
    best = next((attempt for attempt in attempts if attempt.compiles), attempts[0])
    for call in range(1, calls):
        # A round that outlasted its share of the allowance would starve the later sites.
        if search.plausible or (call > 1 and search.asker.tokens >= share_ends):
            break
        attempts += search.ask(phrasing, phrasing.improvement(_history(best, attempts)), "improvement")
    return attempts


def _history(best: Attempt, attempts: list[Attempt]) -> list[Attempt]:
    """The best partial patch, and then the other distinct ones that ran, newest first."""
    others = {a.patch: a for a in attempts if a.compiles and a.patch != best.patch}
    return [best, *reversed(others.values())]


def _multiply(search: Search, phrasing: Phrasing) -> None:
    for _ in range(MULTIPLICATIONS):
        if not search.satisfied:
            search.ask(phrasing, phrasing.multiplication(search.plausible), "multiplication")


def chatrepair(search: Search) -> None:
    """ChatRepair (Xia and Zhang, 2023): one sample a call, in short conversations with feedback."""
    tries = 0
    for phrasing, calls in search.each_round(CHAT_LENGTH, CHAT_TRIES):
        tries += _converse(search, phrasing, min(calls, CHAT_TRIES - tries))
        if search.plausible or tries == CHAT_TRIES:
            break
    for _ in range(CHAT_TRIES - tries):
        if not search.satisfied:
            search.ask(phrasing, replace(phrasing.multiplication(search.plausible), n=1), "multiplication")


def _converse(search: Search, phrasing: Phrasing, most: int) -> int:
    """Return the number of tries made."""
    request = replace(phrasing.initiation(), n=1)
    for tries in range(1, most + 1):
        [sample] = search.sample(request, "initiation" if tries == 1 else "feedback")
        attempt = search.attempt(phrasing, request, sample)
        if search.plausible or not (longer := phrasing.feedback(request, sample, attempt)):
            break
        request = longer
    return tries


STRATEGIES: dict[str, Callable[[Search], None]] = {"cigar": cigar, "chatrepair": chatrepair}
