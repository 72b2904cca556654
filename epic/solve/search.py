"""One model's search for one task: its visible tests, and the programs that it has tried."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any, NamedTuple

from epic.core.calls import ModelClient, Reply, Request, Sample
from epic.core.errors import AllowanceSpent, TaskError
from epic.core.notices import warn_once
from epic.core.prompt import Prompt
from epic.core.seeds import derive_seed, digest
from epic.core.task import Suite, Task
from epic.core.verdict import Outcome, Verdict
from epic.engine.individual import Individual, Score
from epic.fitness.pass_rate import pass_rate
from epic.sandbox.functions import Sandbox
from epic.solve.prompt_builder import PromptBuilder, with_tests
from epic.solve.settings import SolveSettings
from epic.source.examples import docstring_examples
from epic.source.extract import Code
from epic.store.run import RunStore


class Voice(NamedTuple):
    """A model, and how it is spoken to."""

    client: ModelClient
    builder: PromptBuilder


class Ending(NamedTuple):
    chosen: Individual
    reason: str


class Refused(Exception):
    """The model will not take a later request, so the search ends with what it has."""


def recorded_verdict(store: RunStore, run: Callable[[], Verdict], *key: object) -> Verdict:
    """Code may be flaky, so a verdict is recorded: a resumed search must see what the first one saw."""
    outcomes = store.memo("verdict", digest(*key), lambda: [asdict(outcome) for outcome in run().outcomes])
    return Verdict(tuple(Outcome(**outcome) for outcome in outcomes))


def score_of(code: Code, sample: Sample, verdict: Verdict, **evidence: Any) -> Score:
    outcomes = [asdict(outcome) for outcome in verdict.outcomes]
    evidence |= {"completion": code.completion, "truncated": sample.truncated, "outcomes": outcomes}
    # Of two programs that pass as much, a whole one beats one that is missing or cut off.
    return Score((pass_rate(verdict), float(code.found and not sample.truncated)), evidence)


@dataclass
class SolveSearch:
    task: Task
    settings: SolveSettings
    own_tests: Suite | None
    """From the user's file."""
    writer: Voice
    rewriter: Voice
    sandbox: Sandbox
    store: RunStore
    limit: int | None
    """The count of tokens at which its allowance ends."""
    on_scored: Callable[[Individual, Individual], None]
    """Takes the newly scored one, and the search's choice if it ended now."""

    def __post_init__(self) -> None:
        self.client, self.builder = self.writer
        self.tried: list[Individual] = []
        self.choice: Individual | None = None
        self._visible: tuple[str, Suite] | None = None

    @property
    def seed(self) -> int:
        return derive_seed(self.settings.seed, self.task.id)

    @property
    def room(self) -> int | None:
        return None if self.limit is None else self.limit - self.client.tokens

    @property
    def original(self) -> Prompt:
        shows_example = self.settings.tests == "examples" and self.task.example
        return with_tests(self.builder.original, [self.task.example] if shows_example else [])

    @property
    def visible(self) -> tuple[str, Suite]:
        """Where the visible tests come from, and the tests. Generating them costs one call."""
        # On Python 3.11, `cached_property` would hold one lock for all tasks during that call.
        self._visible = self._visible or self._choose_tests()
        return self._visible

    def _choose_tests(self) -> tuple[str, Suite]:
        choice, task = self.settings.tests, self.task
        none = Suite(task.entry_point, (), task.test_setup)
        if choice not in ("auto", "examples", "generated"):
            return "file", self.own_tests or none
        if choice != "generated":
            examples = (task.example,) if choice == "examples" and task.example else docstring_examples(task)
            if examples or choice == "examples":
                return "examples", replace(none, cases=examples)
        if self.settings.method == "direct":
            return "none", none
        # A dataset's setup was written for its hidden tests, so generated ones do without it.
        return "generated", Suite(task.entry_point, self._generate_tests())

    @property
    def cases(self) -> tuple[str, ...]:
        return self.visible[1].cases

    @property
    def trusts_tests(self) -> bool:
        return self.visible[0] != "generated"

    def standing(self, individual: Individual) -> float:
        """The share of trusted tests passed. At 1 the code is verified."""
        return individual.score.objectives[0] if self.trusts_tests else 0.0

    def failures(self, individual: Individual) -> list[tuple[str, Outcome]]:
        outcomes = (Outcome(**outcome) for outcome in individual.score.evidence["outcomes"])
        return [pair for pair in zip(self.cases, outcomes, strict=True) if pair[1].status != "passed"]

    def request(self, individual: Individual, temperature: float = 0.0) -> Request:
        seed = derive_seed(self.seed, "code", individual.number)
        return self.builder.code_request(individual.prompt, temperature, seed)

    def ask(self, request: Request, purpose: str) -> Reply:
        try:
            return self.client.ask(request, purpose)
        except TaskError as error:
            if not self.tried:
                raise
            warn_once(f"A search ended early, with its best so far. {error}")
            raise Refused from error

    def score(self, individual: Individual, request: Request | None = None) -> Score:
        """Ask for one program, and run it against the visible tests."""
        request = request or self.request(individual)
        reply = self.ask(request, "code")
        sample = reply.samples[0]
        code = self.builder.read_code(request, sample)
        verdict = self._run(code.program)
        score = score_of(code, sample, verdict, temperature=request.temperature, tokens=reply.tokens)
        self.record(replace(individual, score=score))
        return score

    def record(self, scored: Individual, choice: Individual | None = None) -> None:
        """By default the choice is the earliest of those that pass most."""
        self.tried.append(scored)
        self.choice = choice or max(self.tried, key=lambda individual: individual.score.objectives)
        self.on_scored(scored, self.choice)

    def end(self, reason: str) -> Ending:
        assert self.choice
        return Ending(self.choice, reason)

    def _run(self, program: str) -> Verdict:
        suite = self.visible[1]
        if not suite.cases:
            return Verdict(())
        return recorded_verdict(self.store, lambda: self.sandbox.run(program, suite), program, suite)

    def _generate_tests(self) -> tuple[str, ...]:
        request = self.builder.tests_request(derive_seed(self.seed, "tests"))
        try:
            return self.builder.read_tests(request, self.client.ask(request, "tests").samples[0])
        except AllowanceSpent:
            return ()
