"""The prompt that asks for code, as data."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from epic.core.errors import InputError
from epic.core.prompt import Prompt
from epic.core.seeds import digest
from epic.core.task import Task
from epic.datasets.files import read_toml
from epic.runs.templates import FORMAT, TemplateKind, prompt_tables, require_format, require_names, toml_table

BUNDLED = Path(__file__).with_name("template.toml")
_KIND = TemplateKind(
    {"plain": ("stub",), "started": ()},
    ("tests",),
    {"show_examples": bool, "reply_share": Annotated[float, Field(gt=0, le=1)]},
    BUNDLED,
)


@dataclass(frozen=True, slots=True)
class Template:
    prompt: Prompt
    tuned_on: tuple[str, ...] = ()
    """The marks of the tasks whose tests chose it."""

    @classmethod
    def load(cls, path: str | Path | None = None) -> Self:
        return cls.parse(read_toml(path or BUNDLED), str(path or BUNDLED))

    @classmethod
    def parse(cls, table: Mapping[str, Any], place: str) -> Self:
        require_format(table, place)
        if "initiation" in table:
            raise InputError(f"{place} holds repair templates. Give it to `epic repair`.")
        table = {"tuned_on": [], **table}
        require_names(table, ("format", "code", "tuned_on"), place, "table", BUNDLED)
        marks = table["tuned_on"]
        if not isinstance(marks, list) or not all(isinstance(mark, str) for mark in marks):
            raise InputError(f"{place}: tuned_on must be a list of texts, as `epic tune` wrote it.")
        return cls(_KIND.parse("code", table["code"], place), tuple(marks))

    def to_toml(self) -> str:
        head = {"format": FORMAT} | ({"tuned_on": self.tuned_on} if self.tuned_on else {})
        return "\n".join([toml_table("", head), *prompt_tables("code", self.prompt)])


def task_mark(task: Task) -> str:
    """The same for a task in HumanEval and HumanEval+, or in MBPP and MBPP+."""
    return digest(task.id.rpartition("/")[2], task.entry_point)[:8]
