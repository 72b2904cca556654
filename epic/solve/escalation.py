"""Gives a task to the run's model, and then, if the answer is unverified, to a dearer one."""

from collections.abc import Callable
from dataclasses import dataclass, replace

from epic.core.calls import Request
from epic.core.errors import AllowanceSpent, HarnessError, TaskError
from epic.core.notices import warn_once
from epic.core.task import Task
from epic.engine.individual import Individual
from epic.models.account import Tally
from epic.runs.run import Run
from epic.runs.settings import MAIN
from epic.sandbox.functions import Sandbox
from epic.solve.journal import Journal
from epic.solve.plan import SolvePlan
from epic.solve.search import Refused, SolveSearch, TriesSpent, Voice
from epic.solve.settings import ESCALATE, REWRITER


@dataclass(frozen=True)
class ModelAnswer:
    search: SolveSearch
    chosen: Individual
    reason: str
    request: Request
    escalated: bool = False

    @property
    def standing(self) -> float:
        return self.search.standing(self.chosen)

    @property
    def verified(self) -> bool:
        return self.standing == 1

    def merit(self) -> tuple[float, float]:
        """Trusted tests passed, then whether there is a whole program."""
        return self.standing, self.chosen.score.objectives["whole"]


def answer_task(
    task: Task, plan: SolvePlan, run: Run, sandbox: Sandbox, journal: Journal, tally: Tally
) -> ModelAnswer:
    roles = plan.settings.roles()

    def ask(role: str) -> ModelAnswer:
        # Each model's search has a whole allowance, or the first would leave nothing for the second.
        allowance = plan.settings.allowance and plan.settings.allowance + tally.usage.total

        def voice(speaker: str) -> Voice:
            account = run.gateway_for(speaker).account(task.id, allowance, tally)
            return Voice(
                account,
                replace(plan, settings=plan.settings.for_role(speaker)).builder(
                    task, prefill=account.can_prefill
                ),
            )

        voices = voice(role), voice(REWRITER if REWRITER in roles else role)
        own_tests = (plan.own_tests or {}).get(task.id)
        settings = plan.settings.for_role(role)
        search = SolveSearch(
            task, settings, own_tests, *voices, sandbox, run.store, allowance, journal.scored
        )
        return _search(search, journal)

    if ESCALATE not in roles:
        return ask(MAIN)
    first = _unless_failed(ask, MAIN)
    if first and first.verified:
        return first
    journal.escalate(first.chosen if first else None)
    second = _unless_failed(ask, ESCALATE) if first else ask(ESCALATE)
    # With nothing to tell two answers apart, the dearer model's is the likelier.
    return replace(max(filter(None, (second, first)), key=ModelAnswer.merit), escalated=True)


def _unless_failed(ask: Callable[[str], ModelAnswer], role: str) -> ModelAnswer | None:
    """One model may fail where another does not, as when its context is too short."""
    try:
        return ask(role)
    except HarnessError:
        raise
    except (TaskError, AllowanceSpent) as error:
        warn_once(f"One of the two models gave no answer to a task, so the other's counts. {error}")
        return None


def _search(search: SolveSearch, journal: Journal) -> ModelAnswer:
    method = search.plugins["method"]
    try:
        reason = str(method(search) or "done")
    except AllowanceSpent:
        if not search.tried:
            raise
        reason = "allowance"
    except Refused:
        reason = "refused"
    except TriesSpent:
        reason = "tries"
    if search.choice is None:
        raise method.error("ended without an attempt. It must call search.attempt at least once.")
    return ModelAnswer(search, journal.placed(search.choice), reason, search.sent[search.choice.number])
