"""Tuning the prompt that asks for code. A trial is one greedy call, scored on the task's own tests."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import replace

from epic.core.calls import ModelClient, Request
from epic.core.errors import InputError
from epic.core.prompt import Prompt, Value
from epic.datasets import mbpp
from epic.fitness.blend import PARTIAL_CREDIT
from epic.operators.structure import with_section
from epic.repair.prompt_builder import TokenCounter
from epic.runs.rendering import sections_for
from epic.sandbox.functions import Sandbox
from epic.solve.plan import SolvePlan
from epic.solve.prompt_builder import PromptBuilder
from epic.solve.search import recorded_verdict
from epic.solve.template import Template, task_mark
from epic.store.run import RunStore
from epic.tune.splits import SHARES, Splits, by_function, checked
from epic.tune.workload import Trial

_ADVICE = "About 20 tasks with tests are the least, and a --limit must leave as many."


def split_tasks(plan: SolvePlan, limit: int | None, seed: int) -> Splits:
    """MBPP keeps its published splits, so that its test split stays fit to report on."""
    tested = [problem.task for problem in plan.problems if problem.hidden]
    if not plan.name.startswith("mbpp") or any(mbpp.number(task.id) is None for task in tested):
        return by_function({task.id: task.entry_point for task in tested[:limit]}, seed, "task", _ADVICE)
    training, validation, test = (
        [task.id for task in tested if mbpp.number(task.id) in mbpp.SPLITS[name]][
            : limit and round(limit * share)
        ]
        for name, share in zip(("train", "validation", "test"), SHARES, strict=True)
    )
    return checked(
        Splits(training, validation, test, {i: i for i in training + validation + test}), "task", _ADVICE
    )


class Solutions:
    def __init__(
        self, plan: SolvePlan, splits: Splits, counter: TokenCounter, sandbox: Sandbox, store: RunStore | None
    ) -> None:
        self._plan, self._sandbox, self._store = plan, sandbox, store
        self._problems = {problem.task.id: problem for problem in plan.problems}
        self._seen = [task_mark(self._problems[item].task) for item in splits.training + splits.validation]
        self._whole = plan.template.prompt
        used = sections_for(self._whole, "started" if counter.can_prefill else "plain")
        # A trial shows no tests, so it could not tell what changing that section does.
        self.default = replace(
            self._whole, sections=tuple(s for s in used if "{tests}" not in s.text or "{stub}" in s.text)
        )
        self.choices: Mapping[str, Sequence[Value]] = {
            "show_examples": (False, True),
            "reply_share": (0.25, 0.4, 0.55, 0.75, 1.0),
        }

    def requests(self, template: Prompt, item: str, counter: TokenCounter) -> list[Request]:
        builder = self._builder(template, item, counter)
        return [builder.code_request(builder.original)]

    def attempt(self, template: Prompt, item: str, client: ModelClient) -> Trial:
        builder, suite = self._builder(template, item, client), self._problems[item].hidden
        assert suite and self._store
        request = builder.code_request(builder.original)
        code = builder.read_code(request, client.ask(request, "code").samples[0])
        verdict = recorded_verdict(
            self._store,
            lambda: self._sandbox.run(code.program, suite, stop_at_failure=True),
            code.program,
            item,
        )
        if verdict.passed:
            return Trial(solved=True, progress=1.0)
        passed = sum(outcome.status == "passed" for outcome in verdict.outcomes)
        return Trial(progress=PARTIAL_CREDIT * passed / len(suite.cases), wrong=code.program[-800:])

    def accepts(self, template: Prompt) -> bool:
        try:
            Template.parse(tomllib.loads(self.to_toml(template)), "")
        except InputError:
            return False
        return any(section.name != "role" for section in template.sections)

    def to_toml(self, template: Prompt) -> str:
        for section in self._whole.sections:
            if section not in self.default.sections:
                template = with_section(template, section, self._whole)
        return Template(
            template, tuple(dict.fromkeys([*self._plan.template.tuned_on, *self._seen]))
        ).to_toml()

    def _builder(self, template: Prompt, item: str, counter: TokenCounter) -> PromptBuilder:
        return replace(self._plan, template=Template(template)).builder(
            self._problems[item].task, prefill=counter.can_prefill
        )
