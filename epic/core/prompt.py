"""The prompt: the individual that the engine evolves, for every job."""

from dataclasses import dataclass, field, replace
from typing import Literal, Self

from epic.core.seeds import UNLESS_DEFAULT

Value = str | int | float | bool
Place = Literal["system", "user", "reply"]


@dataclass(frozen=True, slots=True)
class Section:
    name: str
    text: str
    prose: bool = True
    """Whether operators may reword it."""
    place: Place | None = field(default=None, metadata=UNLESS_DEFAULT)
    """Where it is sent: "reply" is the start of the reply. None is user text, or system text for a role."""


@dataclass(frozen=True, slots=True)
class Demonstration:
    """A worked example: the values of an item's placeholders, and the reply that was wanted."""

    item: str
    """The item that it came from, to which it is never shown."""
    values: tuple[tuple[str, str], ...]
    answer: str
    """What follows the start of the reply."""


@dataclass(frozen=True, slots=True)
class Prompt:
    """Named sections in order, settings, and the worked examples that it may show."""

    sections: tuple[Section, ...]
    settings: tuple[tuple[str, Value], ...] = ()
    demonstrations: tuple[Demonstration, ...] = field(default=(), hash=False, metadata=UNLESS_DEFAULT)
    """They are left out of the hash, since there may be hundreds."""
    fixed: tuple[str, ...] = field(default=(), metadata=UNLESS_DEFAULT)
    """Passages that the prompt's owner marked to stay word for word."""
    optional: tuple[str, ...] = field(default=(), metadata=UNLESS_DEFAULT)
    """Passages that the prompt's owner marked as free to cut."""

    @classmethod
    def of(cls, text: str) -> Self:
        """Return a prompt that has this text as its only section."""
        return cls((Section("text", text),))

    @property
    def text(self) -> str:
        return "".join(section.text for section in self.sections)

    def section(self, name: str) -> Section:
        """Return the section with this name. Raises KeyError if there is none."""
        return {section.name: section for section in self.sections}[name]

    def with_text(self, name: str, text: str) -> Self:
        """Return a copy in which the named section has this text."""
        sections = tuple(replace(s, text=text) if s.name == name else s for s in self.sections)
        return replace(self, sections=sections)

    def with_settings(self, **changes: Value) -> Self:
        """Return a copy with these settings added or replaced."""
        return replace(self, settings=tuple((dict(self.settings) | changes).items()))
