"""The settings of `epic repair`, for failing tests. Those for bug reports are in `issues/settings.py`."""

from collections.abc import Callable, Mapping
from functools import partial
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator

from epic.core.home import expanded
from epic.core.redaction import Redacted
from epic.core.settings import Count, Name, Settings, option
from epic.models.spec import MODEL
from epic.runs.settings import TASKS, ReplyTokens, RunSettings

EXPLORE = "explore"
PROJECT_ONLY = ("test", "at", "allow_network", "allow_path", "allow_env")
NOT_FOR_MADE_BUGS = ("at",)
BENCHMARK_ONLY = ("location", "task", "every", "limit", "repository")
_tests = partial(option, group="Running the tests")
_failing = partial(option, group="From failing tests")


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


class RepairRules(Settings):
    """What a repair shares with a tuning of its prompts."""

    legacy_repair: bool = option(False, None, earlier=(True,))
    """Read replies, and work from a report, as the first release did. Its stored runs need that."""


class PatchSettings(ProjectSettings, RepairRules, RunSettings):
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
        from epic.repair.issues.settings import IssueSettings

        return {*RepairSettings.OPTIONS, *IssueSettings.OPTIONS} - {*cls.OPTIONS}


class RepairSettings(PatchSettings):
    strategy: Name = option(
        EXPLORE,
        "How to search from failing tests.",
        shown="explore; for lone programs, cigar",
        plugin="strategy",
        earlier=("cigar",),
    )
    at: tuple[str, ...] = option(
        (), "Where the fault is. Repeat it for each place.", "FILE:LINES", shown="found by coverage"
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
    repository: str | None = option(
        None,
        "The project's git clone, for BugsInPy or Defects4J.",
        "FOLDER",
        TASKS,
        file=True,
        checksummed=True,
    )

    @field_validator("at", mode="before")
    @classmethod
    def _none_is_nowhere(cls, value: object) -> object:
        """The first release had one place, or None."""
        return value or ()
