"""Tuning the repair templates. A trial is a whole repair, or the start of CigaR's first round."""

import tomllib
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from textwrap import dedent

from epic.core.calls import ModelClient, Request, TokenCounter
from epic.core.errors import AllowanceSpent, InputError
from epic.core.prompt import Prompt
from epic.datasets.bugs.solved import SolvedBug
from epic.fitness.blend import bug_progress, patch_progress
from epic.operators.structure import base_name, part, with_section
from epic.repair.attempts import Attempt, Patch
from epic.repair.plan import RepairPlan
from epic.repair.prompt_builder import RepairPromptBuilder
from epic.repair.recorded_bug import RecordedBug
from epic.repair.rehearsal import Rehearsal
from epic.repair.search import RepairSearch
from epic.repair.settings import EXPLORE
from epic.repair.strategies.cigar import cigar_round
from epic.repair.templates import Templates
from epic.runs.rendering import mode_of
from epic.tune.repair_genome import repair_genome, worked_examples
from epic.tune.settings import TuneSettings
from epic.tune.workload import Trial

_UNLIMITED = 10**12
_SHORTEST_FIX = 8
_A_WRONG_PATCH = Attempt("pass", "failing")


class Repairs:
    """A trial is a few calls at the bug's true place.

    Of the true fixes it reads the training bugs' alone: for worked examples, and to refuse copies.
    """

    def __init__(
        self,
        plan: RepairPlan,
        settings: TuneSettings,
        training: Sequence[SolvedBug],
        bug: Callable[[str], RecordedBug],
        kinds: Sequence[str],
        *,
        starts_replies: bool = False,
    ) -> None:
        """`kinds` names the prompts that a trial may send."""
        self._given, self._bug = plan.templates, bug
        self._case = cache(lambda item: bug(item).case())
        self._calls, self._kinds = settings.calls or 2, kinds
        self._modes = {"", settings.mode, "plain", *(["started"] if starts_replies else [])}
        """A section for any other mode is never sent."""
        self._settings = plan.settings.model_copy(update={"patches": 1, "allowance": _UNLIMITED})
        origins = plan.checkout.origins if plan.checkout else {}
        self._examples = worked_examples(training, {bug for bug in origins if origins[bug] == "commit"})
        prompts = {kind: plan.templates.prompts[kind] for kind in self._kinds}
        self.default = Prompt(
            tuple(
                replace(s, name=f"{k}.{s.name}")
                for k, p in prompts.items()
                for s in p.sections
                if mode_of(s) in self._modes
            ),
            (
                *((f"{k}.{name}", v) for k, p in prompts.items() for name, v in p.settings),
                ("examples", "given"),
            ),
        )
        self.genome = repair_genome(self.default, kinds[0])
        lines = {_squeezed(line) for solved in training for line in _fixed_lines(solved)}
        self._fixes = {
            line for line in lines if len(line) >= _SHORTEST_FIX and line not in _squeezed(self.default.text)
        }

    def requests(self, template: Prompt, item: str, counter: TokenCounter) -> list[Request]:
        builder = self._builder(self.templates(template), item, counter)
        return [
            builder.initiation(),
            *(builder.improvement([_A_WRONG_PATCH]) for _ in range(1, self._calls)),
        ]

    def attempt(self, template: Prompt, item: str, client: ModelClient) -> Trial:
        case, templates = self._case(item), self.templates(template)
        search = RepairSearch(
            case, self._settings, templates, client, self._bug(item).check, codebase=self._bug(item)
        )
        return _trial(search, cigar_round(search, self._builder(templates, item, client), self._calls))

    def accepts(self, template: Prompt) -> bool:
        """Return whether the template is valid and holds no line of a training bug's fix."""
        try:
            Templates.parse(tomllib.loads(self.to_toml(template)), "")
        except InputError:
            return False
        text = _squeezed(template.text)
        openings = (s for s in template.sections if base_name(s.name).startswith("opening"))
        return all(s.place == "reply" for s in openings) and not any(fix in text for fix in self._fixes)

    def to_toml(self, template: Prompt) -> str:
        return self.templates(template).to_toml()

    def templates(self, template: Prompt) -> Templates:
        """Return the tuned template as a repair takes it. Sections that no trial uses stay as given."""
        prompts = dict(self._given.prompts)
        for kind in self._kinds:
            given = prompts[kind]
            prompts[kind] = Prompt(
                tuple(replace(s, name=base_name(s.name)) for s in template.sections if part(s.name) == kind),
                tuple((base_name(name), value) for name, value in template.settings if part(name) == kind),
            )
            for section in given.sections:
                if mode_of(section) not in self._modes:
                    prompts[kind] = with_section(prompts[kind], section, given)
        from_training = dict(template.settings).get("examples") == "training"
        return Templates(prompts, self._examples if from_training else self._given.examples)

    def _builder(self, templates: Templates, item: str, counter: TokenCounter) -> RepairPromptBuilder:
        return next(self._case(item).builders(templates, counter, self._settings.max_tokens))


class WholeRepairs(Repairs):
    """A trial is all that `epic repair` does for a bug, with an allowance of `--bug-allowance`."""

    def __init__(
        self,
        plan: RepairPlan,
        settings: TuneSettings,
        training: Sequence[SolvedBug],
        bug: Callable[[str], RecordedBug],
        counter: TokenCounter,
    ) -> None:
        kinds = ["initiation", "improvement", "multiplication"]
        if plan.settings.strategy == EXPLORE:  # A small model often falls back on CigaR's prompts.
            kinds = [EXPLORE, *(kinds[:2] if counter.is_small else ())]
        super().__init__(plan, settings, training, bug, kinds, starts_replies=counter.can_prefill)
        self.trial_allowance = settings.bug_allowance
        if kinds == [EXPLORE] and not counter.in_process:  # A server gives `explore` only one sample.
            choices = {name: values for name, values in self.genome.choices.items() if name != "samples"}
            self.genome = replace(self.genome, choices=choices)
        self._settings = plan.settings.model_copy(update={"allowance": self.trial_allowance, "mode": "auto"})

    def requests(self, template: Prompt, item: str, counter: TokenCounter) -> list[Request]:
        client = Rehearsal(counter, 1)
        return client.run(partial(self._strategy, self._search(template, item, client)))

    def attempt(self, template: Prompt, item: str, client: ModelClient) -> Trial:
        search = self._search(template, item, client)
        with suppress(AllowanceSpent):
            self._strategy(search)
        return _trial(search, list(search.tried.values()))

    def _strategy(self, search: RepairSearch) -> None:
        self._settings.plugins()["strategy"](search)

    def _search(self, template: Prompt, item: str, client: ModelClient) -> RepairSearch:
        bug, templates = self._bug(item), self.templates(template)
        return RepairSearch(self._case(item), self._settings, templates, client, bug.check, codebase=bug)


def _trial(search: RepairSearch, attempts: Sequence[Attempt]) -> Trial:
    if search.plausible:
        return Trial(solved=True, progress=1.0)
    if not attempts:
        return Trial(wrong="No reply held an edit that could be applied.", cause="no edit")
    progress = bug_progress([patch_progress(one.status, one.fixed, search.case.failing) for one in attempts])
    shown = search.closest or attempts[0]
    why = "".join(failure.message[:200] for failure in shown.failures) or shown.complaint
    first = search.case.failure.message[:200]
    return Trial(
        progress=progress,
        wrong=f"Failure: {first}\nPatch:\n{dedent(shown.code).strip()[:400]}\nResult: {why}",
        cause=shown.status,
    )


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _fixed_lines(solved: SolvedBug) -> tuple[str, ...]:
    return Patch.between("", solved.bug.program, solved.fix).lines
