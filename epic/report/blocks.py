"""What a job describes its results with. The page and the terminal render these blocks."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

from epic.report.parts import Part


class Estimate(NamedTuple):
    """A value, with its 95% interval if it has one."""

    value: float
    low: float | None = None
    high: float | None = None


class Status(NamedTuple):
    text: str
    good: bool | None = None


Cell = str | int | float | Estimate | Status | None
Chart = Callable[[str], bytes]
"""Draws a chart as "svg" or "pdf"."""


class Column(NamedTuple):
    title: str
    spec: str = ""
    """How its numbers are shown, as for `format`. A column of text has none."""
    prose: bool = False
    """Its texts may be long, so the page wraps them and shows their first lines."""


@dataclass(frozen=True)
class Table:
    name: str
    """For its exported files."""
    title: str
    caption: str
    columns: Sequence[Column]
    rows: Sequence[Sequence[Cell]]
    details: Sequence[Sequence[Part]] = ()
    """For each row, what opens under it."""
    filter_by: int | None = None
    """The column whose values become buttons that filter the rows."""


@dataclass(frozen=True)
class Figure:
    name: str
    title: str
    caption: str
    chart: Chart

    @cached_property
    def svg(self) -> str:
        return self.chart("svg").decode()


class Tile(NamedTuple):
    label: str
    value: str
    remark: str = ""


@dataclass(frozen=True)
class Headline:
    tiles: Sequence[Tile]


@dataclass(frozen=True)
class Note:
    text: str
    warning: bool = False


class Finding(NamedTuple):
    """One line of a job's results. The terminal prints it, and the page lists it."""

    label: str
    text: str
    warning: bool = False


@dataclass(frozen=True)
class Panel:
    """Details that are open from the start."""

    parts: Sequence[Part]


Block = Table | Figure | Headline | Note | Finding | Panel


@dataclass(frozen=True)
class PageSection:
    title: str
    blocks: Sequence[Block]


def printable(text: str) -> str:
    """One line, with anything that could not be seen, or that XML cannot hold, spelled as an escape."""
    return text if text.isprintable() else "".join(c if c.isprintable() else ascii(c)[1:-1] for c in text)
