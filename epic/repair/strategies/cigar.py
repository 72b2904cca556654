"""CigaR (Hidvégi et al., 2024), section 3."""

from epic.core.registry import register
from epic.repair.attempts import Attempt
from epic.repair.prompt_builder import RepairPromptBuilder
from epic.repair.search import RepairSearch

CALLS_A_ROUND = 10
MULTIPLICATIONS = 5


@register("strategy", "cigar")
def cigar(search: RepairSearch) -> None:
    for builder, calls in search.each_round(CALLS_A_ROUND, search.settings.rounds):  # Each is a reboot.
        cigar_round(search, builder, calls)
        if search.plausible:
            return _multiply(search, builder)


def cigar_round(search: RepairSearch, builder: RepairPromptBuilder, calls: int) -> list[Attempt]:
    share_ends = search.client.spent + search.settings.allowance // search.settings.rounds
    attempts = search.ask(builder, builder.initiation(), "initiation")
    best = next((attempt for attempt in attempts if attempt.compiles), attempts[0])
    for call in range(1, calls):
        # A round that outlasted its share of the allowance would starve the later sites.
        if search.plausible or (call > 1 and search.client.spent >= share_ends):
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
