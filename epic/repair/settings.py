"""The settings of `epic repair`."""

from collections.abc import Generator
from pathlib import Path
from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, field_validator, model_serializer, model_validator

from epic.core.home import expanded
from epic.runs.settings import Count, RunSettings

PROJECT_ONLY = ("test", "at", "allow_network", "allow_path")
NOT_FOR_MADE_BUGS = ("at",)
BENCHMARK_ONLY = ("location", "task", "every", "limit")

_FOR_ANY_ISSUE = ("issue", "clones", "temperature", "verify", "localization", "files", "functions", "votes")
_SEARCHING = (
    *_FOR_ANY_ISSUE,
    *("context_lines", "script", "reproduction", "reproduction_tries", "least_files", "validation"),
    *("candidates", "judge"),
)
_FOR_TESTS = ("at", "mode", "rounds", "location", "patches")
_OWN = {
    "cigar": _FOR_TESTS,
    "chatrepair": _FOR_TESTS,
    "patchpilot": (*_SEARCHING, "planning", "plan_prompts", "steps", "refinement", "batch_size", "patches"),
    "tot": (*_SEARCHING, "preset", "plans", "depth", "breadth", "show_code", "edits"),
    "io": (*_FOR_ANY_ISSUE, "context_lines", "show_code"),
}
"""The settings that only some strategies have."""
ISSUE_STRATEGIES = ("patchpilot", "tot", "io")
_ISSUE_ONLY = {name for strategy in ISSUE_STRATEGIES for name in _OWN[strategy]} - {*_FOR_TESTS}
_AS_PUBLISHED = dict.fromkeys(("show_code", "edits", "reproduction", "validation"), False)
Few = Annotated[int, Field(ge=1, le=100)]


def _defaults(strategy: object, preset: object) -> dict[str, Any]:
    """Those that differ from the fields' own."""
    if strategy not in ISSUE_STRATEGIES:
        return {}
    published = strategy == "io" or (strategy == "tot" and preset == "paper")
    candidates = {"patchpilot": 12, "tot": 5, "io": 1}[str(strategy)]
    return {"allowance": 200_000, "candidates": candidates, **(_AS_PUBLISHED if published else {})}


def absolute_paths(value: object) -> object:
    """A run may be resumed from another folder."""
    paths = [value] if isinstance(value, str) else value
    if isinstance(paths, list | tuple) and all(isinstance(path, str | Path) for path in paths):
        return [str(expanded(path).absolute()) for path in paths]
    return value


class RepairSettings(RunSettings):
    allowance: Count = 30_000
    strategy: Literal["cigar", "chatrepair", "patchpilot", "tot", "io"] = "cigar"
    templates: str | None = None
    mode: Literal["auto", "infill", "function"] = "auto"
    rounds: Annotated[int, Field(ge=1, le=1000)] = 12
    patches: Count | None = None
    max_tokens: Annotated[int, Field(ge=16)] | None = None
    test_timeout: Annotated[float, Field(gt=0, le=86_400)] | None = None

    test: Annotated[str, Field(min_length=1)] | None = None
    at: str | None = None
    allow_network: bool = False
    allow_path: tuple[str, ...] = ()

    location: Literal["given", "hidden"] = "given"

    issue: Annotated[str, Field(min_length=1)] | None = None
    clones: str | None = None
    script: str | None = None
    verify: bool = False
    temperature: Annotated[float, Field(ge=0, le=2)] | None = None
    reproduction: bool = True
    reproduction_tries: Few = 7
    least_files: Annotated[int, Field(ge=0)] | None = None
    judge: Literal["model", "status"] = "model"
    localization: bool = True
    files: Few = 5
    functions: Few = 3
    context_lines: Annotated[int, Field(ge=0)] = 20
    votes: Few = 5
    planning: bool = True
    plan_prompts: Literal["all", "standard", "comprehensive", "minimal"] = "all"
    steps: Few = 3
    candidates: Few = 12
    batch_size: Few = 4
    validation: bool = True
    refinement: bool = True
    preset: Literal["paper"] | None = None
    plans: Few = 5
    depth: Few = 2
    breadth: Few = 1
    show_code: bool = True
    edits: bool = True

    _absolute = field_validator("allow_path", mode="before")(absolute_paths)

    @property
    def from_report(self) -> bool:
        return self.strategy in ISSUE_STRATEGIES

    @model_validator(mode="before")
    @classmethod
    def _by_strategy(cls, values: dict[str, Any]) -> dict[str, Any]:
        if values.get("issue") or values.get("clones"):
            values = {"strategy": "patchpilot"} | values
        return _defaults(values.get("strategy"), values.get("preset")) | values

    @model_validator(mode="after")
    def _suits_strategy(self) -> Self:
        usual = _defaults(self.strategy, self.preset)
        for name in sorted({*_ISSUE_ONLY, *_FOR_TESTS} - {*_OWN[self.strategy]}):
            if (value := getattr(self, name)) != usual.get(name, type(self).model_fields[name].default):
                option = f"--{'no-' * (value is False)}{name.replace('_', '-')}"
                others = " or ".join(strategy for strategy, own in _OWN.items() if name in own)
                raise ValueError(f"{option} is for --strategy {others}, not {self.strategy}. Leave it out.")
        if self.edits and not self.show_code:
            raise ValueError("An edit quotes the code that it changes. Add --no-edits, or --show-code.")
        if self.script and not self.reproduction:
            raise ValueError("--script needs the reproduction stage. Add --reproduction, or leave it out.")
        return self

    @model_serializer(mode="wrap")
    def _relevant(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Another strategy's settings are no part of a run's identity."""
        foreign = _ISSUE_ONLY - {*_OWN[self.strategy]}
        return {name: value for name, value in dump(self).items() if name not in foreign}

    def __iter__(self) -> Generator[tuple[str, Any], None, None]:
        yield from self.model_dump().items()
