"""Every program that one search has drawn, judged together."""

from collections.abc import Sequence
from dataclasses import asdict, replace
from typing import Any

from epic.core.calls import Reply, Request
from epic.core.observation import Observation, Probes
from epic.core.seeds import digest
from epic.core.verdict import Outcome, Verdict
from epic.engine.individual import Individual, Score
from epic.fitness.agreement import is_constant
from epic.fitness.trust import Judgement, judge
from epic.operators.imports import missing_import
from epic.sandbox.observe import observe
from epic.solve.questions import prefers_rival
from epic.solve.search import SolveSearch, merit, score_of
from epic.source.probes import make_trial


class Pool:
    judgement: Judgement
    """Of all the programs so far."""

    def __init__(self, search: SolveSearch, *, probe_all: bool = False) -> None:
        """Probes only serve to choose among programs that pass the trusted tests, unless `probe_all`."""
        self._search, self._probe_all = search, probe_all
        self._programs: list[Individual] = []
        """Each is its prompt, with that one program's score."""
        self._observations: list[Observation] = []
        self._rated: dict[int, Score] = {}
        self._trial: tuple[Probes, str] | None = None
        """With its digest."""

    def add(self, individual: Individual, request: Request, reply: Reply) -> None:
        search = self._search
        search.sent[individual.number] = request
        facts: dict[str, Any] = {
            "temperature": request.temperature,
            "tokens": reply.tokens,
            "samples": len(reply.samples),
        }
        for sample in reply.samples:
            code = search.builder.read_code(request, sample, individual.prompt)
            seen = self._observe(code.program)
            score = score_of(code, sample, Verdict(seen.examples + seen.tests), **facts)
            self._programs.append(replace(individual, score=score))
            self._observations.append(seen)
        self.judgement = judge(self._observations)
        choice = self._programs[self.judgement.best] if search.settings.uses("agreement") else None
        best, own = self._programs[self._best_of(individual)], self._programs[-len(reply.samples) :]
        self._rated[individual.number] = score = search.rated(best.score, [one.score for one in own])
        search.record(replace(best, score=score), choice)

    @property
    def scores(self) -> list[Score]:
        return [program.score for program in self._programs]

    @property
    def is_contested(self) -> bool:
        """Whether another program that passes the trusted tests returns other values than the best."""
        return self._rival() is not None

    def ask_about_rival(self) -> None:
        """Make the best's strongest rival the search's choice, if the model sides with it."""
        if found := self._rival():
            rival, calls = self._programs[found[0]], found[1]
            leader = self._programs[self.judgement.best]
            ours, theirs = (one.score.evidence["completion"] for one in (leader, rival))
            if prefers_rival(self._search, ours, theirs, calls):
                self._search.choice = rival

    def fitness(self, individual: Individual) -> Score:
        """By `--fitness`, or else its best program's standing, which changes as other programs come."""
        if self._search.settings.fitness:
            return self._rated[individual.number]
        return Score({"fitness": self.judgement.fitness[self._best_of(individual)]})

    def missing_imports(self) -> list[str]:
        details = (outcome.detail for seen in self._observations for outcome in seen.examples + seen.tests)
        return sorted(set(filter(None, map(missing_import, details))))

    def _rival(self) -> tuple[int, list[str]] | None:
        """Return the best-ranked program that contests the best, and the probes on which the two differ."""
        if not self.judgement.verified or self._trial is None:
            return None
        probes, best = self._trial[0].probes.cases, self._observations[self.judgement.best].outputs
        for index in self.judgement.ranking:
            outputs = self._observations[index].outputs
            results = zip(probes, best, outputs, strict=True)
            calls = [call for call, *pair in results if None not in pair and pair[0] != pair[1]]
            if calls and not is_constant(outputs) and self._search.standing(self._programs[index]) == 1:
                return index, calls
        return None

    def _best_of(self, individual: Individual) -> int:
        own = [index for index in self.judgement.ranking if self._programs[index].number == individual.number]
        if self._search.settings.uses("agreement"):
            return own[0]
        return max(sorted(own), key=lambda index: merit(self._programs[index]))

    def _observe(self, program: str) -> Observation:
        """Recorded, since code may be flaky."""
        search = self._search
        if self._trial is None:
            trial = _trial_of(search)
            self._trial = trial, digest(trial)
        trial, name = self._trial

        def worth_probing(examples: Sequence[Outcome]) -> bool:
            """A first answer that passes ends the search, unless it has to be confirmed."""
            passes = all(outcome.status == "passed" for outcome in examples)
            return (
                self._probe_all
                or not examples
                or (passes and (bool(self._programs) or search.settings.confirm))
            )

        def run() -> dict[str, Any]:
            return asdict(observe(search.sandbox, program, trial, worth_probing))

        seen = search.store.memo("observation", digest(program, name), run)
        return Observation.from_json(seen)


def _trial_of(search: SolveSearch) -> Probes:
    """The visible tests keep their order and their time limit, as for any other method."""
    suite = search.visible[1]
    if search.trusts_tests:
        return replace(make_trial(search.task, suite.cases, setup=suite.setup), examples=suite)
    return replace(make_trial(search.task, (), suite.cases), tests=suite)
