"""One task's search: its visible tests, and the programs that it has tried."""

from collections.abc import Callable
from dataclasses import asdict, dataclass, replace
from typing import Any

from epic.core.calls import Asker
from epic.core.errors import AllowanceSpent
from epic.core.prompt import Prompt
from epic.core.seeds import derive_seed, digest
from epic.core.task import Suite, Task
from epic.core.verdict import Outcome, Verdict
from epic.engine.individual import Individual, Score
from epic.fitness.pass_rate import pass_rate
from epic.sandbox.functions import Sandbox
from epic.solve.phrasing import Phrasing, with_tests
from epic.solve.settings import SolveSettings
from epic.source.examples import docstring_examples
from epic.store.run import IndividualRecord, RunStore


def recorded_verdict(store: RunStore, run: Callable[[], Verdict], *key: object) -> Verdict:
    """Code may be flaky, so a verdict is recorded: a resumed search must see what the first one saw."""
    outcomes = store.memo("verdict", digest(*key), lambda: [asdict(outcome) for outcome in run().outcomes])
    return Verdict(tuple(Outcome(**outcome) for outcome in outcomes))


@dataclass
class Search:
    task: Task
    settings: SolveSettings
    phrasing: Phrasing
    own_tests: Suite | None
    """From the user's file."""
    asker: Asker
    sandbox: Sandbox
    store: RunStore
    on_scored: Callable[[IndividualRecord], None]

    def __post_init__(self) -> None:
        self.tried: list[Individual] = []
        self._visible: tuple[str, Suite] | None = None

    @property
    def seed(self) -> int:
        return derive_seed(self.settings.seed, self.task.id)

    @property
    def original(self) -> Prompt:
        shows_example = self.settings.tests == "examples" and self.task.example
        return with_tests(self.phrasing.original, [self.task.example] if shows_example else [])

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

    def score(self, individual: Individual, temperature: float = 0.0) -> Score:
        """Ask for the prompt's code, and run it against the visible tests."""
        request = self.phrasing.code_request(
            individual.prompt, temperature, derive_seed(self.seed, "code", individual.number)
        )
        reply = self.asker.ask(request, "code")
        sample = reply.samples[0]
        code = self.phrasing.read_code(request, sample)
        verdict = self._run(code.program)
        evidence: dict[str, Any] = {
            "completion": code.completion,
            "truncated": sample.truncated,
            "temperature": temperature,
            "tokens": reply.tokens,
            "outcomes": [asdict(outcome) for outcome in verdict.outcomes],
        }
        # Of two programs that pass as much, a whole one beats one that is missing or cut off.
        score = Score((pass_rate(verdict), float(code.found and not sample.truncated)), evidence)
        self.record(individual, score)
        return score

    def record(self, individual: Individual, score: Score) -> None:
        self.tried.append(replace(individual, score=score))
        row = IndividualRecord(
            individual.number,
            individual.generation,
            individual.parents,
            individual.operator,
            individual.prompt,
            score.objectives,
            score.evidence,
        )
        self.store.add_individuals(self.task.id, [row])
        self.on_scored(row)

    @property
    def best(self) -> Individual:
        """The earliest of the fittest."""
        return max(self.tried, key=lambda individual: individual.score.objectives)

    def _run(self, program: str) -> Verdict:
        suite = self.visible[1]
        if not suite.cases:
            return Verdict(())
        return recorded_verdict(self.store, lambda: self.sandbox.run(program, suite), program, suite)

    def _generate_tests(self) -> tuple[str, ...]:
        request = self.phrasing.tests_request(derive_seed(self.seed, "tests"))
        try:
            return self.phrasing.read_tests(request, self.asker.ask(request, "tests").samples[0])
        except AllowanceSpent:
            return ()
