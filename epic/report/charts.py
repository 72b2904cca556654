"""The three kinds of chart, as SVG."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple

from epic.report.blocks import Estimate, Status
from epic.report.svg import GRID, INK, MUTED, WIDTH, Axis, Canvas, colour, shortened, text_width

_RIGHT = WIDTH - 18
_AXIS_HEIGHT = 44
_FAILED = "#b3261e"


class Mark(NamedTuple):
    x: float
    y: Estimate
    hint: str = ""
    label: str = ""


@dataclass(frozen=True)
class Series:
    label: str
    index: int
    """Picks the colour and the shape, so that a run keeps them from figure to figure."""
    line: Sequence[tuple[float, float]] = ()
    marks: Sequence[Mark] = ()
    dashed: bool = False


class Row(NamedTuple):
    label: str
    value: Estimate | Status
    """A status stands where there is nothing to draw."""
    style: int = 0


def plot(series: Sequence[Series], across: Axis, up: Axis) -> str:
    """Lines, and marks with intervals."""
    canvas, left = Canvas(), 58
    top = canvas.legend([(s.label, s.index, colour(s.index)) for s in series if s.label], left)
    top += 10 * any(mark.label for s in series for mark in s.marks)
    bottom = top + 220
    points = [point for s in series for point in s.line]
    points += [(m.x, value) for s in series for m in s.marks for value in m.y if value is not None]
    x_ticks, y_ticks = across.ticks(p[0] for p in points), up.ticks(p[1] for p in points)
    x, y = across.scale(x_ticks, left, _RIGHT), up.scale(y_ticks, bottom, top)
    for tick in y_ticks:
        canvas.line([(left, y(tick)), (_RIGHT, y(tick))], GRID)
        canvas.text(left - 8, y(tick), up.label(tick), "end", fill=MUTED)
    canvas.text(0, 0, up.title, transform=f"translate(9 {(top + bottom) / 2:g}) rotate(-90)")
    canvas.x_axis(across, x_ticks, x, top, bottom)
    for s in series:
        if len(s.line) > 1:
            line = [(x(a), y(b)) for a, b in s.line]
            canvas.line(line, colour(s.index), *((1.3, "4 3") if s.dashed else (2, "")))
    for s in series:
        for mark in s.marks:
            _mark(canvas, mark, s.index, x(mark.x), y)
    _labels(canvas, [(x(m.x), y(m.y.value), m.label) for s in series for m in s.marks if m.label])
    return canvas.finish(bottom + _AXIS_HEIGHT)


def bars(rows: Mapping[str, Mapping[str, float]], across: Axis, kinds: Sequence[str] = ()) -> str:
    """For each row, its amounts end to end. `kinds` fixes their order and colours."""
    kinds = list(dict.fromkeys([*kinds, *(kind for amounts in rows.values() for kind in amounts)]))
    canvas, left = Canvas(), _margin(list(rows))
    present = [kind for kind in kinds if any(amounts.get(kind) for amounts in rows.values())]
    top = canvas.legend([(kind, 1, _shade(kinds.index(kind))) for kind in present], left)
    bottom = top + 34 * len(rows) + 6
    ticks = across.ticks(sum(amounts.values()) for amounts in rows.values())
    x = across.scale(ticks, left, _RIGHT)
    canvas.x_axis(across, ticks, x, top, bottom)
    for number, (label, amounts) in enumerate(rows.items()):
        y, start = top + 34 * number + 20, 0.0
        canvas.text(left - 8, y, shortened(label, 30), "end")
        for kind in filter(amounts.get, kinds):
            end, share = start + amounts[kind], amounts[kind] / sum(amounts.values())
            hint, width = f"{kind}: {amounts[kind]:,.0f} ({share:.1%})", x(end) - x(start)
            canvas.add(
                "rect", hint, x=x(start), y=y - 11, width=width, height=22, fill=_shade(kinds.index(kind))
            )
            if width > 7 * len(f"{share:.0%}") + 8:
                dark = kinds.index(kind) % 2 == 0
                canvas.text(x((start + end) / 2), y, f"{share:.0%}", fill="#fff" if dark else INK)
            start = end
    return canvas.finish(bottom + _AXIS_HEIGHT)


def intervals(
    rows: Sequence[Row], across: Axis, reference: float | None = None, *, tall: bool = False
) -> str:
    """For each row, a value and its interval. `reference` is marked across them all.

    A `tall` chart stands beside a plot.
    """
    canvas, left, top = Canvas(), _margin([row.label for row in rows]), 6
    pitch = min(72, max(28, 212 * tall // len(rows)))
    bottom = top + pitch * len(rows) + 8
    values = [v for row in rows if isinstance(row.value, Estimate) for v in row.value if v is not None]
    ticks = across.ticks(values if reference is None else [*values, reference])
    x = across.scale(ticks, left, _RIGHT)
    canvas.x_axis(across, ticks, x, top, bottom)
    if reference is not None:
        canvas.line([(x(reference), top), (x(reference), bottom)], MUTED, 1, "4 3")
    for number, (label, value, index) in enumerate(rows):
        y = top + pitch * (number + 0.5) + 4
        canvas.text(left - 10, y, shortened(label, 30), "end")
        if isinstance(value, Status):
            canvas.text(
                left + 6,
                y,
                value.text,
                "start",
                fill=_FAILED if value.good is False else MUTED,
                font_style="italic",
            )
            continue
        if value.low is not None and value.high is not None:
            canvas.line([(x(value.low), y), (x(value.high), y)], colour(index), 2)
        canvas.marker(
            x(value.value), y, index, colour(index), f"{label}: {across.label(round(value.value, 3))}"
        )
    return canvas.finish(bottom + _AXIS_HEIGHT)


def _mark(canvas: Canvas, mark: Mark, index: int, x: float, y: Callable[[float], float]) -> None:
    value, low, high = mark.y
    if low is not None and high is not None:
        canvas.line([(x, y(low)), (x, y(high))], colour(index))
        for end in (low, high):
            canvas.line([(x - 3, y(end)), (x + 3, y(end))], colour(index))
    canvas.marker(x, y(value), index, colour(index), mark.hint)


def _labels(canvas: Canvas, labels: Sequence[tuple[float, float, str]]) -> None:
    """Those that would overlap are joined, in the order of their marks."""
    groups: dict[tuple[float, float], str] = {}
    for x, y, label in sorted(labels):
        touching = (
            at for at, text in groups.items() if abs(at[1] - y) < 11 and x < at[0] + text_width(text) + 6
        )
        place = next(touching, (x, y))
        groups[place] = f"{groups[place]}, {label}" if place in groups else label
    for (x, y), text in groups.items():
        canvas.text(min(x + 4, WIDTH - 2 - text_width(text)), y - 12, text, "start")


def _margin(labels: Sequence[str]) -> float:
    return 16 + max((text_width(shortened(label, 30)) for label in labels), default=0)


def _shade(index: int) -> str:
    """Dark and light in turn, and none of them a run's colour."""
    shades = ("#33475f", "#a9c1dc", "#8a5a2b", "#e8cb96", "#5d4a82", "#c9bde3", "#2f6b62", "#a8d5c8")
    return shades[index % len(shades)]
