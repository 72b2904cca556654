"""Tuning the repair templates. A trial is the start of CigaR's first round, at the bug's true place."""

import tomllib
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cache
from textwrap import dedent

from epic.core.calls import ModelClient, Request
from epic.core.errors import InputError
from epic.core.prompt import Prompt, Value
from epic.datasets.bugs.solved import SolvedBug
from epic.fitness.blend import bug_progress, patch_progress
from epic.operators.structure import base_name, part, with_section
from epic.repair.attempts import Attempt, Patch
from epic.repair.plan import RepairPlan
from epic.repair.prompt_builder import RepairPromptBuilder, TokenCounter
from epic.repair.reading import head_of
from epic.repair.recorded_bug import RecordedBug
from epic.repair.search import RepairSearch
from epic.repair.sites import bug_sites
from epic.repair.strategies.cigar import cigar_round
from epic.repair.templates import Example, Templates
from epic.runs.rendering import sections_for
from epic.source.edits import split_lines
from epic.tune.settings import TuneSettings
from epic.tune.workload import Trial

CHOICES: Mapping[str, Sequence[Value]] = {
    "samples": (1, 2, 4, 8, 12, 20, 50, 100),
    "output_tokens": (50, 100, 150, 200, 300, 400, 600, 900, 1500, 2500),
    "temperature": (0.2, 0.4, 0.6, 0.8, 1.0, 1.2),
    "context_lines": (0, 2, 4, 8, 30, 60),
    "lead_lines": (0, 2, 4, 8, 16, 30),
    "show_faulty": ("auto", "always", "never"),
    "failure_detail": ("error", "assertion", "full"),
    "failure_characters": (40, 80, 200, 400),
    "history_tokens": (0, 75, 150, 300, 600),
    "examples": ("given", "training"),
}
_UNLIMITED = 10**12
_SHORTEST_FIX = 8
_A_WRONG_PATCH = Attempt("pass", "failing")


class Repairs:
    """Of the true fixes it reads the training bugs' alone: for worked examples, and to refuse copies."""

    def __init__(
        self,
        plan: RepairPlan,
        settings: TuneSettings,
        training: Sequence[SolvedBug],
        bug: Callable[[str], RecordedBug],
    ) -> None:
        self._given, self._bug = plan.templates, bug
        self._case = cache(lambda item: bug(item).case())
        self._mode, self._calls = settings.mode, settings.calls
        self._settings = plan.settings.model_copy(update={"patches": 1, "allowance": _UNLIMITED})
        self._kinds = ("initiation", "improvement")[: settings.calls]
        self._examples = _smallest_examples(training)
        prompts = {kind: plan.templates.prompts[kind] for kind in self._kinds}
        self.choices = CHOICES
        self.default = Prompt(
            tuple(
                replace(s, name=f"{k}.{s.name}")
                for k, p in prompts.items()
                for s in sections_for(p, self._mode)
            ),
            (
                *((f"{k}.{name}", v) for k, p in prompts.items() for name, v in p.settings),
                ("examples", "given"),
            ),
        )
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
        attempts = cigar_round(search, self._builder(templates, item, client), self._calls)
        if search.plausible:
            return Trial(solved=True, progress=1.0)
        progress = bug_progress([patch_progress(one.status, one.fixed, case.failing) for one in attempts])
        shown = search.closest or attempts[0]
        why = "".join(failure.message[:200] for failure in shown.failures) or shown.complaint
        return Trial(progress=progress, wrong=f"{dedent(shown.code).strip()[:400]}\n{why}")

    def accepts(self, template: Prompt) -> bool:
        try:
            Templates.parse(tomllib.loads(self.to_toml(template)), "")
        except InputError:
            return False
        text = _squeezed(template.text)
        return not any(fix in text for fix in self._fixes)

    def to_toml(self, template: Prompt) -> str:
        return self.templates(template).to_toml()

    def templates(self, template: Prompt) -> Templates:
        """What no trial uses stays as it was given."""
        prompts = dict(self._given.prompts)
        for kind in self._kinds:
            given = prompts[kind]
            prompts[kind] = Prompt(
                tuple(replace(s, name=base_name(s.name)) for s in template.sections if part(s.name) == kind),
                tuple((base_name(name), value) for name, value in template.settings if part(name) == kind),
            )
            for section in given.sections:
                if section not in sections_for(given, self._mode):
                    prompts[kind] = with_section(prompts[kind], section, given)
        from_training = dict(template.settings)["examples"] == "training"
        return Templates(prompts, self._examples if from_training else self._given.examples)

    def _builder(self, templates: Templates, item: str, counter: TokenCounter) -> RepairPromptBuilder:
        return next(self._case(item).builders(templates, counter, self._settings.max_tokens))


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _fixed_lines(solved: SolvedBug) -> tuple[str, ...]:
    return Patch.between("", solved.bug.program, solved.fix).lines


def _smallest_examples(bugs: Sequence[SolvedBug]) -> tuple[Example, ...]:
    """From two functions, so that each has an example that is not about itself."""
    smallest: dict[str, Example] = {}
    for example in sorted(_examples(bugs), key=lambda example: len(example.buggy + example.fixed)):
        smallest.setdefault(example.function.split(".")[-1], example)
    return tuple(smallest.values())[:2]


def _examples(bugs: Sequence[SolvedBug]) -> Iterator[Example]:
    for solved in bugs:
        site = bug_sites(solved.bug)[-1]
        buggy, fixed = split_lines(solved.bug.program), split_lines(solved.fix)
        ends = (buggy, site.bottom), (fixed, site.bottom + len(fixed) - len(buggy))
        before, after = (_bare(lines[site.first - 1 : end]) for lines, end in ends)
        if site.mode == "function" and before != after:
            yield Example(site.name, before, after)


def _bare(function: list[str]) -> str:
    """Without its margin and its docstring."""
    header, doc = head_of("\n".join(function))
    return dedent("\n".join(function[:header] + function[doc:]))
