"""Scales, and a surface to draw on. A plotting library would add a second to every job."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element, SubElement, tostring

from epic.report.blocks import printable

WIDTH = 480
INK, MUTED, GRID = "#1c2430", "#5b6675", "#e6e9ee"
# Okabe and Ito's colours, which stay apart under colour blindness.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
GREY = -1
"""The index for marks that stand for no run."""
_LETTER = 6.5
"""About how wide a letter is."""
Unit = Literal["number", "count", "share", "points", "log"]


def colour(index: int) -> str:
    return "#7b8696" if index == GREY else _COLOURS[index % len(_COLOURS)]


def text_width(text: str) -> float:
    return _LETTER * len(printable(text))


def shortened(text: str, letters: int) -> str:
    """The middle goes, since names tend to differ at their ends."""
    text = printable(text)
    return text if len(text) <= letters else f"{text[: letters // 2]}…{text[-(letters - 1) // 2 :]}"


@dataclass(frozen=True)
class Axis:
    title: str
    unit: Unit = "number"
    from_zero: bool = True

    def ticks(self, values: Iterable[float]) -> list[float]:
        """Round numbers that span the values."""
        span = [*values, *[0.0] * (self.from_zero and self.unit != "log")] or [1.0]
        low, high = min(span), max(span)
        if self.unit == "log":
            return _log_ticks(max(low, 1), max(high, 1))
        if low == high:
            low, high = (0, 1) if 0 <= low <= 1 else (low - 1, high + 1)
        rough = max((high - low) / 6, self.unit == "count")
        power = 10.0 ** math.floor(math.log10(rough))
        step = next(power * m for m in (1, 2, 5, 10) if power * m >= rough)
        return [n * step for n in range(math.floor(low / step + 1e-9), math.ceil(high / step - 1e-9) + 1)]

    def scale(self, ticks: Sequence[float], start: float, end: float) -> Callable[[float], float]:
        def warp(value: float) -> float:
            return math.log10(max(value, ticks[0])) if self.unit == "log" else value

        low, high = warp(ticks[0]), warp(ticks[-1])
        return lambda value: start + (end - start) * (warp(value) - low) / (high - low)

    def label(self, tick: float) -> str:
        if self.unit in ("share", "points"):
            text = f"{tick * 100:g}%" if self.unit == "share" else f"{tick * 100:+g}" if tick else "0"
        else:
            size, suffix = next((p for p in ((1e6, "M"), (1e3, "k")) if abs(tick) >= p[0]), (1, ""))
            text = f"{tick / size:g}{suffix}"
        return text.replace("-", "\N{MINUS SIGN}")


def _log_ticks(low: float, high: float) -> list[float]:
    steps = (1, 2, 5) if high / low < 300 else (1,)
    ticks = [m * 10.0**power for power in range(len(str(int(high))) + 2) for m in steps]
    first, last = max(t for t in ticks if t <= low), min(t for t in ticks if t > high)
    return [tick for tick in ticks if first <= tick <= last]


class Canvas:
    """Styles are attributes, so that an exported figure looks the same without the page."""

    def __init__(self) -> None:
        font = {"font-family": "Helvetica, Arial, sans-serif", "font-size": "12", "fill": INK}
        self._root = Element("svg", font, xmlns="http://www.w3.org/2000/svg", role="img")
        self.add("rect", width="100%", height="100%", fill="#fff")

    def add(self, tag: str, hint: str = "", **attributes: str | float) -> Element:
        spelled = {
            name.replace("_", "-"): f"{round(value, 2):g}" if isinstance(value, float) else str(value)
            for name, value in attributes.items()
        }
        element = SubElement(self._root, tag, spelled)
        if hint:
            SubElement(element, "title").text = printable(hint)
        return element

    def text(self, x: float, y: float, text: str, anchor: str = "middle", **style: str) -> None:
        self.add("text", "", x=x, y=y + 4, text_anchor=anchor, **style).text = printable(text)

    def line(
        self, points: Iterable[tuple[float, float]], stroke: str, width: float = 1, dash: str = ""
    ) -> None:
        path = " ".join(dict.fromkeys(f"{x:.1f},{y:.1f}" for x, y in points))
        style = {"fill": "none", "stroke_linejoin": "round", "stroke_dasharray": dash or "none"}
        self.add("polyline", "", points=path, stroke=stroke, stroke_width=width, **style)

    def marker(self, x: float, y: float, index: int, fill: str, hint: str = "", size: float = 4.5) -> None:
        """Each index has its own shape, for readers of a grey print."""
        corners, turn, grow = ((16, 0, 1), (4, 0.5, 1.25), (3, 0, 1.4), (4, 0, 1.3), (3, 0.5, 1.4))[
            max(index, 0) % 5
        ]
        angles = (2 * math.pi * (corner + turn) / corners for corner in range(corners))
        path = (f"{x + size * grow * math.sin(a):.1f},{y - size * grow * math.cos(a):.1f}" for a in angles)
        self.add("polygon", hint, points=" ".join(path), fill=fill, stroke="#fff", stroke_width=0.8)

    def legend(self, entries: Iterable[tuple[str, int, str]], left: float) -> float:
        """Draw each (label, shape, colour) at the top, and return the height that they take."""
        x, y = left, 10.0
        for label, shape, fill in entries:
            label = shortened(label, 44)
            if x > left and x + 16 + text_width(label) > WIDTH:
                x, y = left, y + 17
            self.marker(x + 5, y, shape, fill)
            self.text(x + 15, y, label, "start")
            x += 28 + text_width(label)
        return y + 18

    def x_axis(
        self, axis: Axis, ticks: Sequence[float], x: Callable[[float], float], top: float, end: float
    ) -> None:
        for tick in ticks:
            self.line([(x(tick), top), (x(tick), end)], GRID)
            self.text(x(tick), end + 13, axis.label(tick), fill=MUTED)
        self.line([(x(ticks[0]), end), (x(ticks[-1]), end)], MUTED)
        self.text((x(ticks[0]) + x(ticks[-1])) / 2, end + 32, axis.title)

    def finish(self, height: float) -> str:
        self._root.attrib |= {
            "width": str(WIDTH),
            "height": f"{height:g}",
            "viewBox": f"0 0 {WIDTH} {height:g}",
        }
        return tostring(self._root, encoding="unicode")
