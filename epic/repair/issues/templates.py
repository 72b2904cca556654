"""The prompts for bug reports as data, and what each must hold."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from epic.core.prompt import Prompt
from epic.runs.template_files import TemplateFile, template_text
from epic.runs.templates import TemplateKind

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


@dataclass(frozen=True)
class IssueTemplates(TemplateFile):
    BUNDLED, KINDS = BUNDLED, _KINDS

    prompts: Mapping[str, Prompt]

    @classmethod
    def _of(cls, prompts: dict[str, Prompt], table: Mapping[str, Any], place: str) -> Self:
        return cls(prompts)

    def to_toml(self) -> str:
        return template_text(self.prompts)
