"""The settings of `epic repair`, for failing tests and for bug reports."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from epic.core.home import expanded
from epic.core.redaction import Redacted
from epic.core.registry import known_names
from epic.core.settings import Count, Name, Settings, option
from epic.models.spec import MODEL
from epic.runs.settings import TASKS, ReplyTokens, RunSettings

EXPLORE = "explore"
PROJECT_ONLY = ("test", "at", "describe", "allow_network", "allow_path", "allow_env")
NOT_FOR_MADE_BUGS = ("at", "describe")
BENCHMARK_ONLY = ("location", "task", "every", "limit", "repository", "commit_messages")
COMMIT_MESSAGES = "Describe a bug from history by the message of its fix, which may give the fix away."
_tests = partial(option, group="Running the tests")
_failing = partial(option, group="From failing tests")
Few = Annotated[int, Field(ge=1, le=100)]
SEARCHING = (
    "script",
    "reproduction",
    "reproduction_tries",
    "least_files",
    "validation",
    "candidates",
    "judge",
)
"""The settings of every strategy that reproduces the bug and validates its patches."""
AS_PUBLISHED = dict.fromkeys(("show_code", "edits", "reproduction", "validation"), False)
_report = partial(option, group="From a bug report")
_pilot = partial(option, group="PatchPilot")
_tree = partial(option, group="Tree of Thoughts")


class ProjectSettings(Settings):
    """How a project's tests are run."""

    test: Name | None = option(None, "The project's test command.", "CMD", shown="pytest -q", secret=True)
    test_timeout: Annotated[float, Field(gt=0, le=86_400)] | None = _tests(
        None, "Seconds for each test; for the whole command if it is not Python.", "S"
    )
    allow_network: bool = _tests(False, "Let the tests use the network.", grant=True)
    allow_path: tuple[str, ...] = _tests((), "Let the tests use this path.", "PATH", grant=True)
    allow_env: tuple[Annotated[str, Field(pattern=r"^\w+$")], ...] = _tests(
        (), "Let the tests read this environment variable.", "NAME", grant=True
    )

    @property
    def command(self) -> str:
        return self.test or "pytest -q"

    @field_validator("test", mode="wrap")
    @classmethod
    def _without_secrets(cls, value: object, check: Callable[[object], str | None]) -> str | None:
        command = check(value)
        return command and Redacted(value if isinstance(value, str) else command)

    @field_validator("allow_path", mode="before")
    @classmethod
    def _absolute(cls, value: object) -> object:
        """A run may be resumed from another folder."""
        paths = [value] if isinstance(value, str | Path) else value
        if isinstance(paths, list | tuple) and all(isinstance(path, str | Path) for path in paths):
            return [str(expanded(path).absolute()) for path in paths]
        return value


class PatchSettings(ProjectSettings, RunSettings):
    """What both kinds of repair have. They share a command, so each ignores the other's own settings."""

    strategy: str
    allowance: Count = option(
        30_000, "Tokens for each bug, cache hits included.", shown="30000; for a report, 200000"
    )
    patches: Count | None = option(None, "Stop at this many plausible patches. 1 is cheapest.")
    templates: str | None = option(
        None, "The prompts and their settings.", "FILE.toml", file=True, checksummed=True
    )
    max_tokens: ReplyTokens | None = option(
        None, "For each reply.", group=MODEL, shown="by the code's length"
    )
    split: str | None = option(None, None)

    @classmethod
    def parse(cls, values: Mapping[str, Any], origins: Mapping[str, str] | None = None) -> Self:
        foreign = cls._foreign()
        return super().parse({name: value for name, value in values.items() if name not in foreign}, origins)

    @classmethod
    def known_names(cls) -> list[str]:
        return [*cls.OPTIONS, *cls._foreign()]

    def unused(self) -> set[str]:
        return super().unused() | self._foreign()

    @classmethod
    def _foreign(cls) -> set[str]:
        return {*RepairSettings.OPTIONS, *IssueSettings.OPTIONS} - {*cls.OPTIONS}


class RepairSettings(PatchSettings):
    strategy: Name = option(
        EXPLORE,
        "How to search from failing tests.",
        shown="explore; for standalone programs, cigar",
        plugin="strategy",
    )
    at: tuple[str, ...] = option(
        (), "Where the fault is. Repeat it for each place.", "FILE:LINES", shown="found by coverage"
    )
    describe: Name | None = _failing(
        None, "The bug in words, such as its report. The model reads it.", "TEXT"
    )
    mode: Literal["auto", "infill", "function"] = _failing(
        "auto", "What is rewritten. auto: lines, then the function."
    )
    rounds: Annotated[int, Field(ge=1, le=1000)] = _failing(
        12, "The most fresh starts, and CigaR's most places."
    )
    location: Literal["given", "hidden"] = option(
        "given", "Whether a benchmark tells the faulty lines.", group=TASKS
    )
    commit_messages: bool = option(False, COMMIT_MESSAGES, group=TASKS)
    keeps_locals: bool = option(False, None, adjustable=True)
    """True if a prompt may show the variables at a failure. It follows from the templates."""
    repository: str | None = option(
        None,
        "The project's git clone, for BugsInPy or Defects4J.",
        "FOLDER",
        TASKS,
        file=True,
        checksummed=True,
    )


def asks_for_report(values: Mapping[str, Any]) -> bool:
    """Whether these settings of `epic repair` are for a bug report, and not for failing tests."""
    return bool(values.get("issue") or values.get("clones")) or values.get("strategy") in known_names(
        "report_strategy"
    )


class IssueSettings(PatchSettings):
    strategy: Name = option("patchpilot", "How to search from a report.", plugin="report_strategy")
    issue: Name | None = option(
        None, "Repair from this bug report; - reads standard input.", "FILE", file=True, checksummed=True
    )
    script: str | None = _report(
        None, "Your own script that shows the bug.", "FILE.py", file=True, checksummed=True
    )
    clones: str | None = _report(None, "The git clones for SWE-bench instances.", "FOLDER", checksummed=True)
    verify: bool = _report(False, "Look for inputs on which patches differ.")
    reproduction: bool = _report(True, "Write a script that shows the bug.")
    reproduction_tries: Few = _report(7, "The most scripts.")
    least_files: Annotated[int, Field(ge=0)] | None = _report(
        None, "Files a script must run.", shown="1 to 3"
    )
    judge: Literal["model", "status"] = _report("model", "Who reads a script's result.")
    localization: bool = _report(True, "Let the model refine the ranking of suspects.")
    files: Few = _report(5, "Suspected files.")
    functions: Few = _report(3, "Suspected functions.")
    context_lines: Annotated[int, Field(ge=0)] = _report(20, "Lines shown around a suspected line.")
    votes: Few = _report(5, "Samples for each vote.")
    candidates: Few = _report(12, "Patches to write.", shown="12; for tot, 5 a plan")
    temperature: Annotated[float, Field(ge=0, le=2)] | None = _report(
        None, "For plans and patches.", "T", shown="0.8"
    )
    validation: bool = _report(True, "Run the script and the tests on each patch.")
    planning: bool = _pilot(True, "Plan before editing.")
    plan_prompts: Literal["all", "standard", "comprehensive", "minimal"] = _pilot("all", "The kinds of plan.")
    steps: Few = _pilot(3, "The most steps in a plan.")
    batch_size: Few = _pilot(4, "Patches between refinements.")
    refinement: bool = _pilot(True, "Build on the best patch.")
    preset: Literal["paper"] | None = _tree(None, "As published: no code, edits or tests.")
    plans: Few = _tree(5, "Plans sampled from each kept plan.")
    depth: Few = _tree(2, "Levels, of which the last is the patch.")
    breadth: Few = _tree(1, "Plans kept at each level.")
    show_code: bool = _tree(True, "Put the suspected code in the prompts.")
    edits: bool = _tree(True, "Ask for edits, and not for diffs.")

    @classmethod
    def parse(cls, values: Mapping[str, Any], origins: Mapping[str, str] | None = None) -> Self:
        """The stages are shared, so a setting that the strategy does not offer must not reach them."""
        unused = cls.unused_by(cls.plugins_of(values))
        used = {name: value for name, value in values.items() if name not in unused}
        published = AS_PUBLISHED if used.get("preset") == "paper" else {}
        return super().parse({"allowance": 200_000} | published | used, origins)

    @model_validator(mode="after")
    def _stages_fit(self) -> Self:
        if self.edits and not self.show_code:
            raise ValueError("An edit quotes the code that it changes. Add --no-edits, or --show-code.")
        if self.script and not self.reproduction:
            raise ValueError("--script needs the reproduction stage. Add --reproduction, or leave it out.")
        return self
