"""Tuning the repair templates. A trial is a whole repair, or the start of CigaR's first round."""

import tomllib
from collections import ChainMap
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import suppress
from dataclasses import replace
from functools import cache, partial
from textwrap import dedent

from epic.core.calls import ModelClient, Request, TokenCounter
from epic.core.errors import AllowanceSpent, InputError
from epic.core.prompt import Prompt, Value
from epic.datasets.bugs.solved import SolvedBug
from epic.fitness.blend import bug_progress, patch_progress
from epic.operators.genome import Genome
from epic.operators.structure import base_name, part, with_section
from epic.repair.attempts import Attempt, Patch
from epic.repair.plan import RepairPlan
from epic.repair.prompt_builder import RepairPromptBuilder
from epic.repair.reading import head_of
from epic.repair.recorded_bug import RecordedBug
from epic.repair.rehearsal import Rehearsal
from epic.repair.search import RepairSearch
from epic.repair.settings import EXPLORE
from epic.repair.sites import bug_sites, made_sites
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
_EXPLORING: Mapping[str, Sequence[Value]] = {
    "retry_temperature": CHOICES["temperature"],
    "code_characters": (500, 1000, 2000, 4000, 8000),
    "most_code_characters": (3000, 6000, 12_000, 24_000),
    "place_characters": (600, 1200, 2400, 4800),
    "test_characters": (0, 400, 800, 1500, 3000),
    "traceback_frames": (0, 2, 6, 12),
    "reply_tokens": (100, 300, 600, 1200, 2400),
    "tries": (1, 2, 3, 4),
    "most_calls": (2, 3, 4, 6, 8, 12, 24, 200),
}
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
    ) -> None:
        """`kinds` names the prompts that a trial may send."""
        self._given, self._bug = plan.templates, bug
        self._case = cache(lambda item: bug(item).case())
        self._mode, self._calls, self._kinds = settings.mode, settings.calls or 2, kinds
        self._settings = plan.settings.model_copy(update={"patches": 1, "allowance": _UNLIMITED})
        self._examples = _smallest_examples(training)
        prompts = {kind: plan.templates.prompts[kind] for kind in self._kinds}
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
        self.genome = Genome(self.default, CHOICES, rule_parts=kinds[:1])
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
        return not any(fix in text for fix in self._fixes)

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
                if section not in sections_for(given, self._mode):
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
        super().__init__(plan, settings, training, bug, kinds)
        self.trial_allowance = settings.bug_allowance
        self._settings = plan.settings.model_copy(update={"allowance": self.trial_allowance, "mode": "auto"})
        if "initiation" not in kinds:
            self.default = replace(self.default, settings=self.default.settings[:-1])
        names = {base_name(name) for name, _ in self.default.settings}
        choices = {name: values for name, values in {**CHOICES, **_EXPLORING}.items() if name in names}
        self.genome = Genome(self.default, choices, forms=list(_leaner(self.default)), rule_parts=kinds[:1])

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


def _leaner(default: Prompt) -> Iterator[Prompt]:
    """Yield the forms to try first. Each cuts one of the default's larger costs, and the last cuts all."""
    cuts: list[dict[str, Value]] = [
        {"code_characters": 1000, "test_characters": 400, "reply_tokens": 300},
        {"context_lines": 2, "history_tokens": 75, "failure_detail": "assertion"},
        {"most_calls": 6},
    ]
    for cut in (*cuts, dict(ChainMap(*cuts))):
        yield replace(default, settings=tuple((n, cut.get(base_name(n), v)) for n, v in default.settings))


def _trial(search: RepairSearch, attempts: Sequence[Attempt]) -> Trial:
    if search.plausible:
        return Trial(solved=True, progress=1.0)
    if not attempts:
        return Trial(wrong="No reply held an edit that could be applied.", cause="no edit")
    progress = bug_progress([patch_progress(one.status, one.fixed, search.case.failing) for one in attempts])
    shown = search.closest or attempts[0]
    why = "".join(failure.message[:200] for failure in shown.failures) or shown.complaint
    return Trial(
        progress=progress,
        wrong=f"Patch:\n{dedent(shown.code).strip()[:400]}\nResult: {why}",
        cause=shown.status,
    )


def _squeezed(text: str) -> str:
    return "".join(text.split())


def _fixed_lines(solved: SolvedBug) -> tuple[str, ...]:
    return Patch.between("", solved.bug.program, solved.fix).lines


def _smallest_examples(bugs: Sequence[SolvedBug]) -> tuple[Example, ...]:
    """Return worked examples from two functions, so that every bug has one that is not about itself."""
    smallest: dict[str, Example] = {}
    for example in sorted(_examples(bugs), key=lambda example: len(example.buggy + example.fixed)):
        smallest.setdefault(example.function.split(".")[-1], example)
    return tuple(smallest.values())[:2]


def _examples(bugs: Sequence[SolvedBug]) -> Iterator[Example]:
    for solved in bugs:
        site = (made_sites if solved.bug.location is None else bug_sites)(solved.bug)[-1]
        buggy, fixed = split_lines(solved.bug.program), split_lines(solved.fix)
        ends = (buggy, site.bottom), (fixed, site.bottom + len(fixed) - len(buggy))
        before, after = (_bare(lines[site.first - 1 : end]) for lines, end in ends)
        if site.mode == "function" and before != after:
            yield Example(site.name, before, after)


def _bare(function: list[str]) -> str:
    """Return the function without its indentation and its docstring."""
    header, doc = head_of("\n".join(function))
    return dedent("\n".join(function[:header] + function[doc:]))
