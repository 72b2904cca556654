"""The prompts for bug reports as data, and what each must hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from epic.core.prompt import Prompt
from epic.datasets.files import read_toml
from epic.runs.templates import FORMAT, TemplateKind, prompt_tables, require_format, require_names

BUNDLED = Path(__file__).with_name("templates.toml")
EVERY = "every"
"""The mode of a prompt that has only one."""
AIMS = ("standard", "comprehensive", "minimal")

_SETTINGS = {
    "temperature": Annotated[float, Field(ge=0, le=2)],
    "prompt_tokens": Annotated[int, Field(ge=200)],
    "reply_tokens": Annotated[int, Field(ge=16)],
}


def _kind(required: str, optional: str = "", modes: tuple[str, ...] = (EVERY,)) -> TemplateKind:
    names = tuple(required.split())
    return TemplateKind(
        dict.fromkeys(modes, names), ("report", "project", *optional.split()), _SETTINGS, BUNDLED
    )


_KINDS = {
    "behaviour": _kind("report"),
    "script": _kind("report", "behaviour modules feedback"),
    "reproduced": _kind("output", "behaviour script"),
    "search": _kind("report", "output feedback"),
    "choose": _kind("report options", "most", ("files", "functions", "lines")),
    "plan": _kind("report", "code output feedback outline most", AIMS),
    "edit": _kind("code", "feedback plan step problem", ("blocks", "started")),
    "fixed": _kind("after", "behaviour script before"),
    "vote": _kind("options"),
    "score": _kind("patch"),
    "diff": _kind("report", "code plan", ("alone", "planned")),
}


@dataclass(frozen=True, slots=True)
class IssueTemplates:
    prompts: Mapping[str, Prompt]

    @classmethod
    def load(cls, path: str | Path | None = None) -> Self:
        """A prompt that the file leaves out is the bundled one."""
        own = {"format": None} | read_toml(path) if path else {}
        return cls.parse(read_toml(BUNDLED) | own, str(path or BUNDLED))

    @classmethod
    def parse(cls, table: Mapping[str, Any], place: str) -> Self:
        require_format(table, place)
        require_names(table, ("format", *_KINDS), f"{place}, as prompts for a bug report", "table", BUNDLED)
        return cls({name: kind.parse(name, table[name], place) for name, kind in _KINDS.items()})

    def to_toml(self) -> str:
        tables = (table for name, prompt in self.prompts.items() for table in prompt_tables(name, prompt))
        return "\n".join([f"format = {FORMAT}\n", *tables])
