"""A user's own prompt: the part that a tuning may change, the frame around it, and what is sent for a row."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, Literal, cast

from pydantic import TypeAdapter

from epic.core.calls import Message
from epic.core.errors import InputError
from epic.core.prompt import Demonstration, Prompt, Section
from epic.datasets.fields import MISSING, cell_text, trimmed, value_of
from epic.runs.rendering import COLUMN, Rendered, fill, render, slots
from epic.tune.labelled.turns import CONVERSATION, SYSTEM_ROLES, Turn, conversation


@dataclass(frozen=True)
class Frame:
    """What belongs to a user's prompt and never evolves. The defaults are those of a file without one."""

    before: tuple[Turn, ...] = ()
    """The messages between the system message and the user's last message."""
    after: tuple[Turn, ...] = ()
    """The messages after the user's last message."""
    system_role: str = "system"
    system_only: bool = False
    """The rows bring all of the user's messages, so every section is sent in the system message."""
    cells: Literal["exact", "trimmed", "stripped"] = "stripped"
    """How a value is filled in: as it is, without padding, or also without its indent and its paragraph
    if it is empty. Only files that do not say are read in the last way."""
    params: tuple[str, ...] = ()
    """Further fields of the request, such as its tools, as `--param` takes them."""
    shaped_by: tuple[str, ...] = field(default=(), repr=False)
    """The fingerprints of the rows that any tuning of this prompt has trained or validated on."""

    @classmethod
    def parse(cls, values: Mapping[str, Any]) -> "Frame":
        """Build a frame from its stored fields. Raises pydantic's ValidationError if one is wrong."""
        return TypeAdapter(cls).validate_python(values)

    def columns(self) -> list[str]:
        """Return the columns that the fixed messages name."""
        return [
            name for turn in (*self.before, *self.after) for name in slots(Section("", turn.content), COLUMN)
        ]

    def value(self, cell: Any) -> str:
        """Return a cell as it is filled in."""
        text = cell_text(cell)
        if self.cells == "exact":
            return text
        return trimmed(text) if self.cells == "trimmed" else text.strip()

    def rendered(
        self,
        prompt: Prompt,
        values: Mapping[str, str],
        *,
        prefill: bool,
        hidden: Collection[Demonstration] = (),
        expand: bool = True,
    ) -> Rendered:
        """Return what is sent for a row's values. The `hidden` examples are not shown.

        Without `expand`, a message that stands for a conversation is left in its place.
        """
        if self.system_only:
            prompt = replace(prompt, sections=tuple(replace(one, place="system") for one in prompt.sections))
        own = render(
            prompt,
            values,
            prefill=prefill,
            placeholder=COLUMN,
            hidden=hidden,
            keep_empty=self.cells != "stripped",
        )
        system = [Turn(self.system_role, one.content) for one in own.messages if one.role == "system"]
        chat = [Turn(one.role, one.content) for one in own.messages if one.role != "system"]
        before, after = (
            list(_filled(turns, values, bool(system), expand)) for turns in (self.before, self.after)
        )
        turns = [*system, *before, *([] if self.system_only else chat), *after]
        # A user's file may have the role "developer", which EPiC itself never sends.
        return Rendered(tuple(Message(cast(Any, turn.role), turn.content) for turn in turns), own.prefill)


@dataclass(frozen=True)
class UserPrompt:
    prompt: Prompt
    """The system message, the user's last message and the start of the reply."""
    frame: Frame = Frame()

    def columns(self) -> list[str]:
        """Return the columns that the placeholders name."""
        return list(dict.fromkeys([*columns(self.prompt), *self.frame.columns()]))

    def messages(self, row: Mapping[str, Any]) -> list[dict[str, str]]:
        """Return what a tuning sends for this row. The start of the reply, if any, is the last message."""
        cells = {name: value_of(row, name) for name in self.columns()}
        for name, cell in cells.items():
            if cell is MISSING:
                raise InputError(f'The prompt has {{{name}}}, but the row has no "{name}".')
        values = {name: self.frame.value(cell) for name, cell in cells.items()}
        return as_dicts(self.frame.rendered(self.prompt, values, prefill=True))

    def unfilled(self) -> list[dict[str, str]]:
        """Return the messages with their placeholders still in them. Retrieved examples are left out."""
        prompt = replace(self.prompt, demonstrations=()) if self.retrieves else self.prompt
        names = {name: f"{{{name}}}" for name in self.columns()}
        return as_dicts(self.frame.rendered(prompt, names, prefill=True, expand=False))

    @property
    def retrieves(self) -> bool:
        """Whether its examples are chosen for each row."""
        return bool(self.prompt.demonstrations) and ("example_choice", "nearest") in self.prompt.settings


def as_dicts(rendered: Rendered) -> list[dict[str, str]]:
    """Return the messages as OpenAI's client takes them, with the start of the reply as the last."""
    chat = [{"role": str(message.role), "content": message.content} for message in rendered.messages]
    return chat + ([{"role": "assistant", "content": rendered.prefill}] if rendered.prefill else [])


def named_sections(texts: Iterable[str]) -> tuple[Section, ...]:
    """Named `instruction`, or `input` if they have a placeholder, and numbered from the second on."""
    sections, counts = [], Counter[str]()
    for text in texts:
        kind = "input" if slots(Section("", text), COLUMN) else "instruction"
        counts[kind] += 1
        sections.append(Section(kind if counts[kind] == 1 else f"{kind}_{counts[kind]}", text))
    return tuple(sections)


def columns(prompt: Prompt) -> list[str]:
    """The columns that the placeholders of the prompt's sections name."""
    return list(dict.fromkeys(name for section in prompt.sections for name in slots(section, COLUMN)))


def _filled(
    turns: Iterable[Turn], values: Mapping[str, str], has_system: bool, expand: bool
) -> Iterator[Turn]:
    for turn in turns:
        text = fill(turn.content, values, COLUMN)
        if turn.role != CONVERSATION or not expand:
            yield Turn(turn.role, text)
            continue
        said = conversation(text, "The row")
        if said is None:
            said = [Turn("user", text)] if text.strip() else []
        # A logged conversation opens with the system message that it had then. The prompt replaces that.
        is_replaced = has_system and bool(said) and said[0].role in SYSTEM_ROLES
        yield from said[is_replaced:]
