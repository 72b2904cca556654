"""The prompt that asks for code, as data."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from itertools import chain
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from epic.core.errors import InputError
from epic.core.prompt import Prompt
from epic.core.seeds import digest
from epic.core.task import Task
from epic.datasets.files import read_toml
from epic.runs.rendering import sections_for, slots
from epic.runs.templates import FORMAT, TemplateKind, prompt_tables, require_format, require_names, toml_table

BUNDLED = Path(__file__).with_name("template.toml")
BUNDLED_FORMS = BUNDLED.with_name("forms.toml")
"""The sequence that `--method forms` starts from."""
LONGEST_SEQUENCE = 4
_KIND = TemplateKind(
    {"plain": (), "started": ()},
    ("stub", "description", "signature", "tests"),
    {"show_examples": bool, "reply_share": Annotated[float, Field(gt=0, le=1)]},
    BUNDLED,
)
_SWITCHES = ("brief", "doctests")
"""Settings that a form may leave out."""


@dataclass(frozen=True, slots=True)
class Template:
    prompt: Prompt
    tuned_on: tuple[str, ...] = ()
    """The marks of the tasks whose tests chose it."""
    then: tuple[Prompt, ...] = ()
    """The forms to try after the first, in order."""

    @property
    def forms(self) -> tuple[Prompt, ...]:
        return self.prompt, *self.then

    @classmethod
    def load(cls, path: str | Path | None = None) -> Self:
        return cls.parse(read_toml(path or BUNDLED), str(path or BUNDLED))

    @classmethod
    def parse(cls, table: Mapping[str, Any], place: str) -> Self:
        require_format(table, place)
        if "initiation" in table:
            raise InputError(f"{place} holds repair templates. Give it to `epic repair`.")
        table = {"tuned_on": [], **table}
        names = _form_names(min(LONGEST_SEQUENCE, sum(name.startswith("code") for name in table)))
        require_names(table, ("format", *names, "tuned_on"), place, "table", BUNDLED)
        marks = table["tuned_on"]
        if not isinstance(marks, list) or not all(isinstance(mark, str) for mark in marks):
            raise InputError(f"{place}: tuned_on must be a list of texts, as `epic tune` wrote it.")
        first, *later = (_form(name, table[name], place) for name in names)
        return cls(first, tuple(marks), tuple(later))

    def to_toml(self) -> str:
        head = {"format": FORMAT} | ({"tuned_on": self.tuned_on} if self.tuned_on else {})
        tables = map(prompt_tables, _form_names(len(self.forms)), self.forms)
        return "\n".join([toml_table("", head), *chain.from_iterable(tables)])


def _form_names(count: int) -> list[str]:
    return ["code", *(f"code_{number}" for number in range(2, count + 1))]


def _form(name: str, table: Any, place: str) -> Prompt:
    given = table.get("settings") if isinstance(table, dict) else None
    switches = {switch: bool for switch in _SWITCHES if isinstance(given, dict) and switch in given}
    form = replace(_KIND, settings={**_KIND.settings, **switches}).parse(name, table, place)
    for mode in _KIND.required:
        if not shows_task(form, mode):
            raise InputError(
                f"{place}, [{name}]: {{stub}} is missing in {mode} mode. "
                "Put it in a section, or else both {description} and {signature}."
            )
    return form


def shows_task(form: Prompt, mode: str) -> bool:
    """A started reply opens with the stub, unless the form has an opening of its own."""
    sections = list(sections_for(form, mode))
    shown = {name for section in sections for name in slots(section)}
    opens_with_stub = mode == "started" and all(section.place != "reply" for section in sections)
    return opens_with_stub or "stub" in shown or shown >= {"description", "signature"}


def task_mark(task: Task) -> str:
    """The same for a task in HumanEval and HumanEval+, or in MBPP and MBPP+."""
    return digest(task.id.rpartition("/")[2], task.entry_point)[:8]
