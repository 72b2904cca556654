"""Turns sections into one HTML file, and into the files that it exports."""

import base64
import hashlib
import json
import zlib
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from importlib import resources
from itertools import groupby

from jinja2 import Environment, StrictUndefined
from markupsafe import Markup

from epic.report.blocks import Block, Figure, PageSection, Panel, Status, Table, printable
from epic.report.tables import FORMATS, shown, shown_apart


@dataclass
class Page:
    title: str
    subtitle: str
    sections: Sequence[PageSection]

    def __post_init__(self) -> None:
        seen: Counter[str] = Counter()

        def named(block: Block) -> Block:
            if not isinstance(block, Table | Figure):
                return block
            seen[key := f"{type(block)}{block.name}"] += 1
            return replace(block, name=f"{block.name}-{seen[key]}") if seen[key] > 1 else block

        self.sections = [PageSection(s.title, list(map(named, s.blocks))) for s in self.sections if s.blocks]

    @cached_property
    def exports(self) -> dict[str, str]:
        """The name and text of each file."""
        files: dict[str, str] = {}
        for block in self._blocks():
            if isinstance(block, Table):
                files |= {f"{block.name}.{suffix}": write(block) for suffix, write in FORMATS.items()}
            elif isinstance(block, Figure):
                files[f"{block.name}.svg"] = block.svg
        return files

    def pdfs(self) -> dict[str, bytes]:
        """They are slow to draw, so the page does not hold them."""
        return {f"{one.name}.pdf": one.chart("pdf") for one in self._blocks() if isinstance(one, Figure)}

    def html(self) -> str:
        style, script = _asset("page.css"), "".join(map(_asset, ("words.js", "details.js", "page.js")))
        environment = Environment(autoescape=True, undefined=StrictUndefined, trim_blocks=True)
        environment.filters |= {
            "printable": printable,
            "shown": shown_apart,
            "tone": _tone,
            "base64": lambda text: base64.b64encode(text.encode()).decode(),
            "by_kind": _by_kind,
            "choices": _choices,
        }
        return environment.from_string(_asset("page.html")).render(
            page=self,
            style=Markup(style),
            script=Markup(script),
            # The browser then refuses every request, and any script but ours.
            policy=f"default-src 'none'; img-src data:; style-src {_hash(style)}; script-src {_hash(script)}",
            data=self._data(),
        )

    def _blocks(self) -> Iterator[Block]:
        return (block for section in self.sections for block in section.blocks)

    def _data(self) -> str:
        """Prompts repeat their parents, so they compress well even at the fastest level."""
        data = {
            "files": self.exports,
            "details": {block.name: block.details for block in self._blocks() if isinstance(block, Table)},
            "panels": [block.parts for block in self._blocks() if isinstance(block, Panel)],
        }
        text = json.dumps(data, separators=(",", ":"), check_circular=False)
        return base64.b64encode(zlib.compress(text.encode(), 1)).decode()


def _asset(name: str) -> str:
    return resources.files("epic.report").joinpath(name).read_text("utf-8")


def _hash(text: str) -> str:
    return f"'sha256-{base64.b64encode(hashlib.sha256(text.encode()).digest()).decode()}'"


def _tone(cell: object) -> str:
    return {True: "good", False: "bad", None: "quiet"}[cell.good] if isinstance(cell, Status) else ""


def _choices(table: Table) -> list[tuple[str, int]]:
    """The values by which the rows can be filtered, each with its number of rows."""
    if table.filter_by is None:
        return []
    return sorted(Counter(shown(row[table.filter_by], "") for row in table.rows).items())


def _by_kind(blocks: Sequence[Block]) -> list[tuple[str, list[Block]]]:
    """Figures that follow each other share a row, and findings a list."""
    return [(kind, list(group)) for kind, group in groupby(blocks, lambda block: type(block).__name__)]
