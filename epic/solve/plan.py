"""All that a solve run works from. It is recorded, so the run needs no other file later."""

import tomllib
from collections.abc import Mapping, Sequence
from dataclasses import asdict, dataclass, field
from typing import Any, Self

from epic.core.errors import InputError
from epic.core.hidden import Problem
from epic.core.notices import warn_once
from epic.core.records import rebuilt
from epic.core.seeds import digest
from epic.core.task import Suite, Task
from epic.datasets.catalog import load_problems, pick
from epic.datasets.visible import read_tests
from epic.runs.identity import settings_identity
from epic.sandbox.packages import describe_missing, missing_packages
from epic.solve.prompt_builder import PromptBuilder, bundled_texts
from epic.solve.settings import SolveSettings
from epic.solve.template import Template, task_mark
from epic.store.run import RunStore


@dataclass(frozen=True)
class SolvePlan:
    settings: SolveSettings
    name: str
    problems: Sequence[Problem]
    module: str | None
    """The text of the user's file of stubs."""
    own_tests: Mapping[str, Suite] | None
    texts: Mapping[str, str]
    template: Template
    skipped: Mapping[str, Sequence[str]] = field(default_factory=dict)
    """The tasks that are left out, each with the packages that it lacks."""

    @classmethod
    def read(cls, source: str, settings: SolveSettings) -> Self:
        dataset = load_problems(source, split=settings.split, tests=settings.tests)
        problems = pick(dataset.problems, tasks=settings.task, every=settings.every, limit=settings.limit)
        own_tests = None
        if settings.tests not in ("auto", "generated", "examples"):
            if "." not in settings.tests and "/" not in settings.tests:
                raise InputError(
                    f"--tests takes auto, generated, examples or a file, not {settings.tests!r}."
                )
            suites = read_tests(settings.tests, [problem.task for problem in dataset.problems])
            own_tests = {p.task.id: suites[p.task.id] for p in problems if p.task.id in suites}
            if untested := len(problems) - len(own_tests):
                warn_once(
                    f"{settings.tests} has no test for {untested} of the tasks. Those will end unverified."
                )
        template = Template.load(settings.templates or settings.trait("templates"))
        needs = {
            p.task.id: missing_packages(p.task, p.hidden, (own_tests or {}).get(p.task.id)) for p in problems
        }
        skipped = {task_id: packages for task_id, packages in needs.items() if packages}
        if not (problems := [problem for problem in problems if problem.task.id not in skipped]):
            raise InputError(f"No task can run. {describe_missing(skipped)}")
        if skipped:
            warn_once(f"{len(skipped)} of {len(needs)} tasks are left out. {describe_missing(skipped)}")
        texts = bundled_texts()
        return cls(settings, dataset.name, problems, dataset.module, own_tests, texts, template, skipped)

    @classmethod
    def recorded(cls, store: RunStore, **changes: Any) -> Self:
        return cls.from_store(store, SolveSettings.recorded(store.opening("settings"), **changes))

    @classmethod
    def from_store(cls, store: RunStore, settings: SolveSettings) -> Self:
        plan: Any = store.get("run", "plan")
        tests = plan["own_tests"]
        return cls(
            settings,
            plan["name"],
            [_problem(record) for _, record in store.items("problem")],
            plan["module"],
            None if tests is None else {task_id: _suite(suite) for task_id, suite in tests.items()},
            plan["texts"],
            Template.parse(tomllib.loads(plan["template"]), str(store.folder)),
            plan["skipped"],
        )

    def record(self, store: RunStore) -> None:
        if store.get("run", "plan") is None:
            store.put_many("problem", ((problem.task.id, asdict(problem)) for problem in self.problems))
            tests = None if self.own_tests is None else {k: asdict(v) for k, v in self.own_tests.items()}
            plan = {"name": self.name, "module": self.module, "own_tests": tests, "texts": self.texts}
            store.put("run", "plan", plan | {"template": self.template.to_toml(), "skipped": self.skipped})

    def identity(self) -> dict[str, Any]:
        identity = {"job": "solve", **settings_identity(self.settings)}
        if self.own_tests is not None:
            identity["tests"] = f"a file with checksum {digest(self.own_tests)[:16]}"
        return identity | {
            "tasks checksum": digest([digest(problem) for problem in self.problems], self.module)[:16],
            "prompt texts checksum": digest(self.texts, *self.template.forms)[:16],
        }

    def builder(self, task: Task, *, prefill: bool) -> PromptBuilder:
        return PromptBuilder(
            task, self.texts, self.template.forms, self.settings.reply_tokens, prefill=prefill
        )

    def notes(self) -> list[str]:
        """What a reader of the score must know."""
        marks = set(self.template.tuned_on)
        seen = sum(task_mark(problem.task) in marks for problem in self.problems)
        tuned = f"The template was tuned on the tests of {seen} of these tasks, which flatters the score."
        left_out = f"{len(self.skipped)} more tasks need a package that is missing, and are not counted."
        return ([tuned] if seen else []) + ([left_out] if self.skipped else []) + self._notes_on_tests()

    def _notes_on_tests(self) -> list[str]:
        if self.settings.tests == "examples" and any(
            p.task.example and p.task.is_function for p in self.problems
        ):
            return ["The model saw each task's first assert. A pass needs the other tests too."]
        uses_examples = self.settings.tests in ("auto", "examples") and self.settings.uses_tests
        if uses_examples and self.name == "humaneval":
            return [
                "Docstring examples guided the search, and many are hidden tests too. Publish humaneval+."
            ]
        return []


def _suite(record: dict[str, Any]) -> Suite:
    return rebuilt(Suite, record, cases=tuple(record["cases"]))


def _problem(record: dict[str, Any]) -> Problem:
    return Problem(Task(**record["task"]), record["hidden"] and _suite(record["hidden"]), record["reference"])
