"""One model's search for one task: its visible tests, and the programs that it has tried."""

from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Any, NamedTuple

from epic.core.calls import Message, ModelClient, Reply, Request, Sample
from epic.core.errors import AllowanceSpent, EpicError, TaskError
from epic.core.evaluation import Evaluation
from epic.core.notices import warn_once
from epic.core.prompt import Prompt
from epic.core.seeds import derive_seed, digest
from epic.core.task import Suite, Task
from epic.core.verdict import Outcome, Verdict
from epic.engine.individual import Individual, Score
from epic.fitness.pass_rate import pass_rate
from epic.operators.rewriting import Rewriter
from epic.runs import operators
from epic.sandbox.functions import Sandbox
from epic.solve.prompt_builder import PromptBuilder
from epic.solve.settings import SolveSettings
from epic.source.examples import docstring_examples
from epic.source.extract import Code
from epic.source.replies import clean
from epic.store.run import RunStore


class Voice(NamedTuple):
    """A model, and how it is spoken to."""

    client: ModelClient
    builder: PromptBuilder


class Refused(EpicError):
    """The model will not take a later request, so the search ends with what it has."""


class TriesSpent(EpicError):
    """The search has drawn as many programs as `--tries` allows."""


def recorded_verdict(store: RunStore, run: Callable[[], Verdict], *key: object) -> Verdict:
    """Run tests once and record the verdict. Code may be flaky, and a resumed search must see the same."""
    outcomes = store.memo("verdict", digest(*key), lambda: [asdict(outcome) for outcome in run().outcomes])
    return Verdict(tuple(Outcome(**outcome) for outcome in outcomes))


def score_of(code: Code, sample: Sample, verdict: Verdict, **evidence: Any) -> Score:
    outcomes = [asdict(outcome) for outcome in verdict.outcomes]
    evidence |= {"completion": code.completion, "truncated": sample.truncated, "outcomes": outcomes}
    return Score(
        {"pass_rate": pass_rate(verdict), "whole": float(code.found and not sample.truncated)}, evidence
    )


def merit(individual: Individual) -> tuple[float, float]:
    """How answers are ranked. Of two that pass as much, a whole program beats a missing or cut-off one."""
    return individual.score.objectives["pass_rate"], individual.score.objectives["whole"]


@dataclass
class SolveSearch:
    """What a method works with. `Search` describes the part that is public."""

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
        self.sent: dict[int, Request] = {}
        """By the individual's number."""
        self.plugins = self.settings.plugins()
        self.tries_left = self.settings.tries
        self._visible: tuple[str, Suite] | None = None

    @property
    def seed(self) -> int:
        return derive_seed(self.settings.seed, self.task.id)

    @property
    def room(self) -> int | None:
        return None if self.limit is None else self.limit - self.client.spent

    @property
    def original(self) -> Prompt:
        return self.builder.prompt(with_example=self.settings.tests == "examples")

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
        if task.is_script:  # A model cannot be trusted to write valid input.
            return "examples", replace(none, cases=docstring_examples(task))
        if choice != "generated":
            examples = (task.example,) if choice == "examples" and task.example else docstring_examples(task)
            if examples or choice == "examples":
                return "examples", replace(none, cases=examples)
        if not self.settings.uses_tests:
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
        return individual.score.objectives["pass_rate"] if self.trusts_tests else 0.0

    def failures(self, score: Score) -> list[tuple[str, Outcome]]:
        outcomes = (Outcome(**outcome) for outcome in score.evidence["outcomes"])
        return [pair for pair in zip(self.cases, outcomes, strict=True) if pair[1].status != "passed"]

    def request(self, individual: Individual, temperature: float = 0.0) -> Request:
        seed = derive_seed(self.seed, "code", individual.number)
        return self.builder.code_request(individual.prompt, temperature, seed)

    def ask(self, request: Request, purpose: str) -> Reply:
        self.require_a_try()
        try:
            reply = self.client.ask(request, purpose)
        except TaskError as error:
            if not self.tried:
                raise
            warn_once(f"A search ended early, with its best so far. {error}")
            raise Refused from error
        if purpose == "code" and self.tries_left is not None:
            self.tries_left -= len(reply.samples)
        return reply

    def require_a_try(self) -> None:
        """A call is wasted if no program may follow it."""
        if self.tries_left is not None and self.tries_left <= 0:
            raise TriesSpent

    def attempt(self, prompt: Prompt, temperature: float = 0.0) -> Evaluation:
        number = len(self.tried)
        origin = (
            ("original", ()) if not number else ("resample" if prompt == self.original else "mutation", (0,))
        )
        individual = Individual(number, number, prompt, *origin)
        return self._evaluation(self.score(individual, self.request(individual, temperature)))

    def chat(self, message: str, temperature: float = 0.0) -> str:
        seed = derive_seed(self.seed, "chat", self.client.tokens)
        request = Request((Message("user", message),), self.settings.reply_tokens, temperature, seed=seed)
        return clean(self.ask(request, "chat").samples[0].text).strip()

    def rewriting(self, text: str, temperature: float, purpose: str) -> Rewriter:
        """The model as a rewriter of descriptions. `text` names the instruction that it gets."""
        self.require_a_try()
        client, builder = self.rewriter
        return Rewriter(client, partial(builder.prose_request, text, temperature), purpose)

    def similar_words(self, text: str, seed: int) -> str:
        return operators.recorded_rewording(self.settings.words(), self.store.memo, self.builder.identifiers)(
            text, seed
        )

    def mutate(self, prompt: Prompt, seed: int) -> Prompt:
        mutator = self.plugins.get("mutator")
        if mutator is None:
            raise self.plugins["method"].error('mutates prompts, so its `uses` must name "mutator".')
        rewrite = self.rewriting("mutate", 0.8, "mutation").reword
        child = operators.mutation(mutator, self.store.memo, self.similar_words, rewrite)(prompt, seed).prompt
        if lost := {one.name for one in self.original.sections} - {one.name for one in child.sections}:
            raise mutator.error(f"must keep the section {min(lost)!r}.")
        return child

    def rated(self, score: Score, programs: Sequence[Score]) -> Score:
        """The score, led by what the run's `--fitness` makes of these programs from one prompt."""
        if "fitness" not in self.plugins:
            return score
        own = operators.objectives(self.plugins["fitness"], [self._evaluation(one) for one in programs])
        return replace(score, objectives={**own, **score.objectives})

    def score(self, individual: Individual, request: Request | None = None) -> Score:
        """Ask for one program, and run it against the visible tests."""
        request = request or self.request(individual)
        reply = self.ask(request, "code")
        return self.score_sample(individual, request, reply.samples[0], reply.tokens)

    def score_sample(self, individual: Individual, request: Request, sample: Sample, tokens: int) -> Score:
        code, self.sent[individual.number] = self.builder.read_code(request, sample), request
        verdict = self.run(code.program, self.visible[1])
        score = score_of(code, sample, verdict, temperature=request.temperature, tokens=tokens)
        score = self.rated(score, [score])
        self.record(replace(individual, score=score))
        return score

    def record(self, scored: Individual, choice: Individual | None = None) -> None:
        """Note a scored prompt. By default the choice is the earliest of those that pass most."""
        self.tried.append(scored)
        self.choice = choice or max(self.tried, key=merit)
        self.on_scored(scored, self.choice)

    def _evaluation(self, score: Score) -> Evaluation:
        passed, evidence = score.objectives["pass_rate"], score.evidence
        lines = (f"{case}  # {outcome.detail or outcome.status}" for case, outcome in self.failures(score))
        tokens = evidence["tokens"] // evidence.get("samples", 1)
        return Evaluation(passed == 1, passed, tokens, evidence["completion"], "\n".join(lines))

    def run(self, program: str, suite: Suite) -> Verdict:
        if not suite.cases:
            return Verdict(())
        return recorded_verdict(self.store, lambda: self.sandbox.run(program, suite), program, suite)

    def _generate_tests(self) -> tuple[str, ...]:
        request = self.builder.tests_request(derive_seed(self.seed, "tests"))
        try:
            return self.builder.read_tests(request, self.client.ask(request, "tests").samples[0])
        except AllowanceSpent:
            return ()
