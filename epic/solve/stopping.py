"""When a search that draws samples ends. Evolution and its baseline share these rules."""

from contextlib import suppress

from epic.core.errors import AllowanceSpent
from epic.engine.stopping import StoppingRule
from epic.solve.clarifying import shared_mistakes
from epic.solve.pool import Pool
from epic.solve.search import Refused, SolveSearch, TriesSpent

_CONFIRMATIONS = 2
"""Further calls that a sampled program may get, once it passes, for another to agree with it."""
_REWRITING_GENERATION = 2
"""The generation in which a description is rewritten, if its samples share a mistake."""


class Stopping:
    """Each check returns the reason to stop, or None to go on."""

    def __init__(self, search: SolveSearch, pool: Pool) -> None:
        self._search, self._pool = search, pool
        self._rule = StoppingRule(search.settings.generations, search.settings.patience)
        self._passed: list[float] = []

    def after_call(self) -> str | None:
        search, pool = self._search, self._pool
        if not search.cases:
            return "no tests"
        passes = [one.score.objectives["pass_rate"] == 1 for one in search.tried]
        if not search.settings.uses("agreement"):
            return "target" if any(passes) else None
        # The first answer is the model's likeliest. If it passes, only a program that contradicts it matters.
        if passes[0] and (not search.settings.confirm or (passes[1:] and not pool.is_contested)):
            return "target"
        if pool.judgement.settled:
            return "settled"
        return "target" if any(passes[:-_CONFIRMATIONS]) else None

    def after_generation(self) -> str | None:
        search = self._search
        # Fitness is relative to the pool, so only the tests passed can show progress.
        self._passed.append(max(one.score.objectives["pass_rate"] for one in search.tried))
        if reason := self._rule.reason(self._passed):
            return reason
        may_give_up = search.settings.uses("early-stop") and len(self._passed) > _REWRITING_GENERATION
        return (
            "repeating"
            if may_give_up and search.trusts_tests and shared_mistakes(self._pool.scores)
            else None
        )

    def end(self, reason: str) -> str:
        """Put a choice that agreement has left open to the model, and return `reason`."""
        settings = self._search.settings
        if settings.uses("questions") and settings.uses("agreement") and not self._pool.judgement.settled:
            with suppress(AllowanceSpent, Refused, TriesSpent):  # The choice stands without an answer.
                self._pool.ask_about_rival()
        return reason
