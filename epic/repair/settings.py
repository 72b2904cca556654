"""The settings of `epic repair`."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, field_validator

from epic.runs.settings import Count, RunSettings

PROJECT_ONLY = ("test", "at", "allow_network", "allow_path")
NOT_FOR_MADE_BUGS = ("at",)
BENCHMARK_ONLY = ("location", "task", "every", "limit")


def absolute_paths(value: object) -> object:
    """A run may be resumed from another folder."""
    paths = [value] if isinstance(value, str) else value
    if isinstance(paths, list | tuple) and all(isinstance(path, str | Path) for path in paths):
        return [str(Path(path).expanduser().absolute()) for path in paths]
    return value


class RepairSettings(RunSettings):
    allowance: Count = 30_000
    strategy: Literal["cigar", "chatrepair"] = "cigar"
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

    _absolute = field_validator("allow_path", mode="before")(absolute_paths)
