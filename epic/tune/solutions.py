"""Tuning the prompt that asks for code. A trial is one greedy call, scored on the task's own tests."""

import tomllib
from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

from epic.core.calls import ModelClient, Request, TokenCounter
from epic.core.errors import InputError
from epic.core.prompt import Prompt
from epic.core.task import Suite
from epic.core.verdict import Verdict
from epic.datasets import mbpp
from epic.fitness.blend import PARTIAL_CREDIT
from epic.operators.structure import with_section
from epic.runs.rendering import sections_for
from epic.sandbox.functions import Sandbox
from epic.solve.genome import opens_with_code, planning_first, solve_genome
from epic.solve.plan import SolvePlan
from epic.solve.prompt_builder import PromptBuilder
from epic.solve.search import recorded_verdict
from epic.solve.template import BUNDLED_FORMS, LONGEST_SEQUENCE, Template, task_mark
from epic.source.examples import docstring_examples
from epic.store.run import RunStore
from epic.tune.splits import SHARES, Splits, by_function, checked
from epic.tune.workload import Trial

_ADVICE = "About 20 tasks with tests are the least, and a --limit must leave as many."


def split_tasks(plan: SolvePlan, limit: int | None, seed: int) -> Splits:
    """Split the tasks. MBPP keeps its published splits, so that its test split can be reported on."""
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
        self._mode = "started" if counter.can_prefill else "plain"
        self._shows_example = plan.settings.tests == "examples"
        self._whole = plan.template.prompt
        self.default = self._as_used(self._whole)
        forms = (*plan.template.then, *Template.load(BUNDLED_FORMS).forms, Template.load().prompt)
        used = [self._as_used(form) for form in forms]
        self.genome = solve_genome(self.default, [*used, planning_first(self.default, used)])

    def requests(self, template: Prompt, item: str, counter: TokenCounter) -> list[Request]:
        builder = self._builder(template, item, counter)
        return [builder.code_request(builder.prompt(with_example=self._shows_example))]

    def attempt(self, template: Prompt, item: str, client: ModelClient) -> Trial:
        builder, problem = self._builder(template, item, client), self._problems[item]
        task, suite, store = problem.task, problem.hidden, self._store
        assert suite and store
        [request] = self.requests(template, item, client)
        code = builder.read_code(request, client.ask(request, "code").samples[0])

        def run(tests: Suite, *key: object) -> Verdict:
            execute = partial(self._sandbox.run, code.program, tests, stop_at_failure=True)
            return recorded_verdict(store, execute, code.program, item, *key)

        if (verdict := run(suite)).passed:
            shown = builder.demonstration(code.completion, builder.prompt(with_example=self._shows_example))
            example: dict[str, Any] = {"values": dict(shown.values), "answer": shown.answer} if shown else {}
            return Trial(solved=True, progress=1.0, **example)
        passed = sum(outcome.status == "passed" for outcome in verdict.outcomes)
        cases = (task.example,) if self._shows_example and task.example else docstring_examples(task)
        visible = run(Suite(task.entry_point, cases, task.test_setup), "visible") if cases else None
        # Reflection reads a failing visible test. Of a hidden one it learns only that there is one.
        result, cause = "It fails on an input that the task does not show.", "hidden"
        for case, outcome in zip(cases, visible.outcomes if visible else (), strict=False):
            if outcome.status != "passed":
                result, cause = (
                    f"It fails this test: {case[:200]}\n{outcome.detail[:200]}",
                    outcome.status,
                )
                break
        return Trial(
            progress=PARTIAL_CREDIT * passed / len(suite.cases),
            wrong=f"Task and program:\n{code.program.strip()[-800:]}\n{result}",
            cause=cause,
            misleads=bool(visible and visible.passed),
        )

    def accepts(self, template: Prompt) -> bool:
        try:
            Template.parse(tomllib.loads(self.to_toml(template)), "")
        except InputError:
            return False
        return any(s.name != "role" for s in template.sections) and opens_with_code(template)

    def to_toml(self, template: Prompt) -> str:
        return self.sequence_toml([template])

    def sequence_toml(self, templates: Sequence[Prompt]) -> str:
        """Return the templates as one file. The given file's later forms fill any places that are left."""
        given = self._plan.template
        forms = [self._completed(template) for template in templates]
        forms += [form for form in given.then if self._as_used(form) not in templates]
        marks = tuple(dict.fromkeys([*given.tuned_on, *self._seen]))
        return Template(forms[0], marks, tuple(forms[1:LONGEST_SEQUENCE])).to_toml()

    def _as_used(self, form: Prompt) -> Prompt:
        """Return the form without the sections that no trial sends, since changes to them go unmeasured."""
        used = (
            section
            for section in sections_for(form, self._mode)
            if self._shows_example or "{tests}" not in section.text or "{stub}" in section.text
        )
        return replace(form, sections=tuple(used))

    def _completed(self, template: Prompt) -> Prompt:
        for section in self._whole.sections:
            if section not in self.default.sections:
                template = with_section(template, section, self._whole)
        return template

    def _builder(self, template: Prompt, item: str, counter: TokenCounter) -> PromptBuilder:
        return replace(self._plan, template=Template(template)).builder(
            self._problems[item].task, prefill=counter.can_prefill
        )
