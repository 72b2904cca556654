"""The prompt that asks for code, as data."""

from collections.abc import Mapping
from dataclasses import dataclass
from itertools import product
from pathlib import Path
from typing import Annotated, Any, Self

from pydantic import Field

from epic.core.errors import InputError
from epic.core.prompt import Prompt
from epic.core.seeds import digest
from epic.core.task import Task
from epic.runs.rendering import sections_for, slots
from epic.runs.template_files import TemplateFile, template_text
from epic.runs.templates import TemplateKind

BUNDLED = Path(__file__).with_name("template.toml")
BUNDLED_FORMS = BUNDLED.with_name("forms.toml")
"""The sequence that `--method forms` starts from."""
LONGEST_SEQUENCE = 4
_KIND = TemplateKind(
    {"plain": (), "started": ()},
    ("stub", "description", "signature", "tests"),
    {"show_examples": bool, "reply_share": Annotated[float, Field(gt=0, le=1)]},
    BUNDLED,
    switches=("brief", "doctests"),
)
_FORM_NAMES = ("code", *(f"code_{number}" for number in range(2, LONGEST_SEQUENCE + 1)))


@dataclass(frozen=True)
class Template(TemplateFile):
    BUNDLED, KINDS, INHERITS = BUNDLED, dict.fromkeys(_FORM_NAMES, _KIND), False
    OPTIONAL = (*_FORM_NAMES[1:], "tuned_on")

    prompt: Prompt
    tuned_on: tuple[str, ...] = ()
    """The marks of the tasks whose tests chose it."""
    then: tuple[Prompt, ...] = ()
    """The forms to try after the first, in order."""

    @property
    def forms(self) -> tuple[Prompt, ...]:
        return self.prompt, *self.then

    @classmethod
    def _of(cls, prompts: dict[str, Prompt], table: Mapping[str, Any], place: str) -> Self:
        for (name, form), mode in product(prompts.items(), _KIND.required):
            if not shows_task(form, mode):
                raise InputError(
                    f"{place}, [{name}]: {{stub}} is missing in {mode} mode. "
                    "Put it in a section, or else both {description} and {signature}."
                )
        marks = table.get("tuned_on", [])
        if not isinstance(marks, list) or not all(isinstance(mark, str) for mark in marks):
            raise InputError(f"{place}: tuned_on must be a list of texts, as `epic tune` wrote it.")
        first, *later = prompts.values()
        return cls(first, tuple(marks), tuple(later))

    def to_toml(self) -> str:
        marks = {"tuned_on": self.tuned_on} if self.tuned_on else {}
        return template_text(dict(zip(_FORM_NAMES, self.forms, strict=False)), **marks)


def shows_task(form: Prompt, mode: str) -> bool:
    """A started reply opens with the stub, unless the form has an opening of its own."""
    sections = list(sections_for(form, mode))
    shown = {name for section in sections for name in slots(section)}
    opens_with_stub = mode == "started" and all(section.place != "reply" for section in sections)
    return opens_with_stub or "stub" in shown or shown >= {"description", "signature"}


def task_mark(task: Task) -> str:
    """The same for a task in HumanEval and HumanEval+, or in MBPP and MBPP+."""
    return digest(task.id.rpartition("/")[2], task.entry_point)[:8]
