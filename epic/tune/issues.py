"""Tuning the prompts that write and choose patches for a bug report. A trial runs no script and no test."""

import tomllib
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from functools import partial

from epic.core.calls import ModelClient, Request, TokenCounter
from epic.core.errors import AllowanceSpent, InputError
from epic.core.prompt import Prompt, Value
from epic.core.seeds import digest
from epic.datasets.bugs.solved import SolvedBug
from epic.fitness.blend import patch_progress
from epic.operators.genome import Genome
from epic.operators.structure import base_name, part, with_section
from epic.repair.issues.plan import IssuePlan
from epic.repair.issues.recorded_environment import RecordedEnvironment
from epic.repair.issues.results import open_environment
from epic.repair.issues.search import IssueSearch
from epic.repair.issues.templates import IssueTemplates
from epic.repair.issues.validators import IssueValidator
from epic.repair.rehearsal import Rehearsal
from epic.store.run import RunStore
from epic.tune.workload import Trial

TRIAL = {"reproduction": False, "localization": False, "validation": False, "candidates": 3}
"""The settings of a trial's search."""
CHOICES: dict[str, Sequence[Value]] = {
    "temperature": (0.2, 0.4, 0.6, 0.8, 1.0, 1.2),
    "prompt_tokens": (300, 500, 800, 1200, 2000, 4000, 8000),
}
_KINDS = {"patchpilot": ("plan", "edit", "vote"), "tot": ("plan", "vote", "edit", "score")}
_UNUSED = {
    "patchpilot": ("output", "feedback", "outline"),
    "tot": ("output", "feedback", "outline", "step", "problem", "aim:comprehensive", "aim:minimal"),
}
"""Sections that no trial fills, and so none can judge."""
_UNLIMITED = 10**12
_SHORTEST_FIX = 8


class Issues:
    """Of the true fixes it reads the training bugs' alone, to refuse templates that hold one."""

    def __init__(
        self,
        plan: IssuePlan,
        training: Sequence[SolvedBug],
        store: RunStore | None,
        validator: IssueValidator | None,
    ) -> None:
        self._given, self._store, self._validator = plan.templates, store, validator
        self._settings = plan.settings.model_copy(update=TRIAL | {"allowance": _UNLIMITED})
        self._issues = {issue.id: issue for issue in plan.issues}
        self._failing = {solved.bug.id: len(solved.bug.failing) for solved in plan.bugs}
        self._unused = _UNUSED[plan.settings.strategy]
        self._prompts = {kind: plan.templates.prompts[kind] for kind in _KINDS[plan.settings.strategy]}
        sections = ((kind, s) for kind, p in self._prompts.items() for s in p.sections)
        self.default = Prompt(
            tuple(replace(s, name=f"{kind}.{s.name}") for kind, s in sections if s.name not in self._unused),
            tuple((f"{k}.{name}", v) for k in ("plan", "edit") for name, v in self._prompts[k].settings),
        )
        self.genome = Genome(self.default, CHOICES, rule_parts=("plan", "edit"))
        lines = (set(solved.fix.split("\n")) - set(solved.bug.program.split("\n")) for solved in training)
        fixes = {"".join(line.split()) for own in lines for line in own}
        self._fixes = {f for f in fixes if len(f) >= _SHORTEST_FIX and not _holds(self.default, f)}

    def requests(self, template: Prompt, item: str, counter: TokenCounter) -> list[Request]:
        """Return the calls of a rehearsal in which every edit fails, and then those that choose a patch."""
        client = Rehearsal(counter, _UNLIMITED)
        with open_environment(self._issues[item], self._store, self._validator) as environment:
            search = self._search(template, item, client, environment)
            requests = client.run(partial(self._settings.plugins()["strategy"], search))
        if self._settings.strategy == "tot":
            return requests + [search.request("score", {"patch": "..."})] * self._settings.candidates
        return [*requests, search.request("vote", {"options": "..."})]

    def attempt(self, template: Prompt, item: str, client: ModelClient) -> Trial:
        with open_environment(self._issues[item], self._store, self._validator) as environment:
            search = self._search(template, item, client, environment)
            with suppress(AllowanceSpent):
                self._settings.plugins()["strategy"](search)
            if not (ranked := search.ranked()):
                return Trial(wrong="No edit could be used.", cause="no edit")
            patch = environment.encoded(ranked[0].files)

        def judge() -> tuple[str, int]:
            assert self._validator
            verdict = self._validator.judge(item, patch)
            return verdict.status, verdict.fixed

        assert self._store
        status, mended = self._store.memo("verdict", digest(item, ranked[0].files), judge)
        if status == "plausible":
            return Trial(solved=True, progress=1.0)
        progress = patch_progress(status, mended, self._failing[item])
        return Trial(
            progress=progress, wrong=f"{ranked[0].diff[:400]}\nThis did not fix the bug.", cause=status
        )

    def accepts(self, template: Prompt) -> bool:
        """Return whether the template is valid and holds no line of a training bug's fix."""
        try:
            IssueTemplates.parse(tomllib.loads(self.to_toml(template)), "")
        except InputError:
            return False
        return not any(_holds(template, fix) for fix in self._fixes)

    def to_toml(self, template: Prompt) -> str:
        return self._templates(template).to_toml()

    def _search(
        self, template: Prompt, item: str, client: ModelClient, environment: RecordedEnvironment
    ) -> IssueSearch:
        return IssueSearch(self._issues[item], self._settings, self._templates(template), client, environment)

    def _templates(self, template: Prompt) -> IssueTemplates:
        """Return the tuned template as a repair takes it. Sections that no trial uses stay as given."""
        prompts = dict(self._given.prompts)
        for kind, given in self._prompts.items():
            sections = (replace(s, name=base_name(s.name)) for s in template.sections if part(s.name) == kind)
            settings = {base_name(name): value for name, value in template.settings if part(name) == kind}
            prompts[kind] = Prompt(tuple(sections), tuple((dict(given.settings) | settings).items()))
            for section in given.sections:
                if section.name in self._unused:
                    prompts[kind] = with_section(prompts[kind], section, given)
        return IssueTemplates(prompts)


def _holds(template: Prompt, code: str) -> bool:
    return code in "".join(template.text.split())
