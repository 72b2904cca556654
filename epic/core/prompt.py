"""The individual that the engine evolves."""

from dataclasses import dataclass, replace
from typing import Self


@dataclass(frozen=True, slots=True)
class Section:
    name: str
    text: str
    prose: bool = True
    """Whether operators may reword it."""


@dataclass(frozen=True, slots=True)
class Prompt:
    """Named sections, in order, plus a few settings."""

    sections: tuple[Section, ...]
    settings: tuple[tuple[str, str | int | float | bool], ...] = ()

    @classmethod
    def of(cls, text: str) -> Self:
        return cls((Section("text", text),))

    @property
    def text(self) -> str:
        return "".join(section.text for section in self.sections)

    def section(self, name: str) -> Section:
        return {section.name: section for section in self.sections}[name]

    def with_text(self, name: str, text: str) -> Self:
        sections = tuple(replace(s, text=text) if s.name == name else s for s in self.sections)
        return replace(self, sections=sections)
