"""The three kinds of chart. Matplotlib is imported only when one is drawn."""

import io
import warnings
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from functools import partial
from typing import TYPE_CHECKING, Any, Literal, NamedTuple

from epic.report.blocks import Chart, Estimate, Status, printable

if TYPE_CHECKING:
    from matplotlib.axes import Axes

GREY = -1
"""The index for marks that stand for no run."""
# Okabe and Ito's colours, which stay apart under colour blindness. The shapes are for a grey print.
_COLOURS = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#444444")
_SHAPES = "os^Dv"
_SHADES = ("#33475f", "#a9c1dc", "#8a5a2b", "#e8cb96", "#5d4a82", "#c9bde3", "#2f6b62", "#a8d5c8")
"""For parts of a bar: dark and light in turn, and none of them a run's colour."""
_MUTED, _FAILED = "#5b6675", "#b3261e"
_WIDTH, _PLOT_HEIGHT = 4.4, 2.7
"""Of the area within the axes, in inches."""
_STYLE: dict[Any, Any] = {
    "font.size": 10,
    "text.parse_math": False,  # Users' names may hold dollar signs.
    "svg.fonttype": "none",
    "svg.hashsalt": "epic",
    "pdf.fonttype": 42,
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.axisbelow": True,
    "grid.color": "#e6e9ee",
}


@dataclass(frozen=True)
class Axis:
    title: str
    unit: Literal["number", "count", "share", "points", "log"] = "number"
    from_zero: bool = True

    def label(self, tick: float, _: object = None) -> str:
        if self.unit in ("share", "points"):
            text = f"{tick * 100:g}%" if self.unit == "share" else f"{tick * 100:+g}" if tick else "0"
        else:
            size, suffix = next((p for p in ((1e6, "M"), (1e3, "k")) if abs(tick) >= p[0]), (1, ""))
            text = f"{tick / size:g}{suffix}"
        return text.replace("-", "\N{MINUS SIGN}")


class Mark(NamedTuple):
    x: float
    y: Estimate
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


def shortened(text: str, letters: int) -> str:
    """The middle goes, since names tend to differ at their ends."""
    text = printable(text)
    return text if len(text) <= letters else f"{text[: letters // 2]}…{text[-(letters - 1) // 2 :]}"


def plot(series: Sequence[Series], across: Axis, up: Axis) -> Chart:
    """Lines, and marks with intervals."""

    def draw(axes: "Axes") -> None:
        legend: dict[str, Any] = {}
        for one in series:
            style = _style(one.index)
            if one.line:
                axes.plot(*zip(*one.line, strict=True), "--" if one.dashed else "-", color=style["color"])
            for x, (_, low, high), _ in one.marks:
                if low is not None and high is not None:
                    axes.plot([x, x], [low, high], "_-", color=style["color"], linewidth=1)
            [marks] = axes.plot([m.x for m in one.marks], [m.y.value for m in one.marks], **style)
            legend |= {shortened(one.label, 44): marks} if one.label else {}
        _scale(axes, "x", across)
        _scale(axes, "y", up)
        _label(axes, [mark for one in series for mark in one.marks if mark.label])
        _legend(axes, legend)

    return partial(_render, draw, _PLOT_HEIGHT)


def bars(rows: Mapping[str, Mapping[str, float]], across: Axis, kinds: Sequence[str] = ()) -> Chart:
    """For each row, its amounts end to end. `kinds` fixes their order and colours."""
    order = list(dict.fromkeys([*kinds, *(kind for amounts in rows.values() for kind in amounts)]))
    longest = max((sum(amounts.values()) for amounts in rows.values()), default=0)

    def draw(axes: "Axes") -> None:
        legend: dict[str, Any] = {}
        for y, amounts in enumerate(rows.values()):
            start = 0.0
            for kind in filter(amounts.get, order):
                shade, amount = order.index(kind), amounts[kind]
                legend[printable(kind)] = axes.barh(
                    y, amount, 0.7, start, color=_SHADES[shade % len(_SHADES)]
                )
                if amount > longest / 10:
                    share, ink = f"{amount / sum(amounts.values()):.0%}", "black" if shade % 2 else "white"
                    axes.text(start + amount / 2, y, share, ha="center", va="center", color=ink)
                start += amount
        _name_rows(axes, list(rows))
        _scale(axes, "x", across)
        _legend(axes, legend)

    return partial(_render, draw, 0.4 * max(1, len(rows)))


def intervals(rows: Sequence[Row], across: Axis, reference: float | None = None) -> Chart:
    """For each row, a value and its interval. `reference` is marked across them all."""

    def draw(axes: "Axes") -> None:
        if reference is not None:
            axes.axvline(reference, color=_MUTED, linewidth=1, linestyle="--")
        for y, (_, value, index) in enumerate(rows):
            if isinstance(value, Status):
                ink, place = _FAILED if value.good is False else _MUTED, axes.get_yaxis_transform()
                axes.text(0.02, y, value.text, color=ink, style="italic", va="center", transform=place)
                continue
            if value.low is not None and value.high is not None:
                axes.plot([value.low, value.high], [y, y], color=_style(index)["color"], linewidth=2)
            axes.plot([value.value], [y], **_style(index))
        _name_rows(axes, [row.label for row in rows])
        _scale(axes, "x", across)

    return partial(_render, draw, 0.3 + 0.3 * len(rows))


def _render(draw: Callable[["Axes"], None], height: float, kind: str) -> bytes:
    import matplotlib.style
    from matplotlib.figure import Figure

    undated = {"Date": None, "Creator": None} if kind == "svg" else {"CreationDate": None}
    with matplotlib.style.context(["default", _STYLE]), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph")  # An SVG's text is drawn with the reader's own fonts.
        figure, file = Figure(figsize=(_WIDTH, height)), io.BytesIO()
        draw(figure.add_axes((0, 0, 1, 1)))
        figure.savefig(file, format=kind, bbox_inches="tight", metadata=undated)
    return file.getvalue()


def _style(index: int) -> dict[str, Any]:
    colour = "#7b8696" if index == GREY else _COLOURS[index % len(_COLOURS)]
    return {"color": colour, "marker": _SHAPES[max(index, 0) % len(_SHAPES)], "linestyle": "none"}


def _scale(axes: "Axes", name: Literal["x", "y"], axis: Axis) -> None:
    from matplotlib import ticker

    own = axes.xaxis if name == "x" else axes.yaxis
    if axis.unit == "log":
        axes.set(**{f"{name}scale": "log"})
        own.set_major_locator(ticker.LogLocator(subs=(1, 2, 5)))
        own.set_minor_locator(ticker.NullLocator())
    else:
        own.set_major_locator(ticker.MaxNLocator(6, steps=[1, 2, 5, 10], integer=axis.unit == "count"))
        low, high = own.get_view_interval()
        if axis.from_zero and own.get_data_interval()[0] >= 0:
            low, high = -high / 50, max(high, 0.01)
        axes.set(**{f"{name}lim": (low, high)})
    own.set_major_formatter(axis.label)
    own.set_label_text(printable(axis.title))
    own.grid(True)


def _name_rows(axes: "Axes", labels: Sequence[str]) -> None:
    axes.set_yticks(range(len(labels)), [shortened(label, 30) for label in labels])
    axes.set_ylim(max(1, len(labels)) - 0.5, -0.5)


def _label(axes: "Axes", marks: Sequence[Mark]) -> None:
    """Each label goes beside its mark, or else in the first free line above, with a line to the mark."""
    taken: list[Any] = []
    middle = axes.bbox.x0 + 0.7 * axes.bbox.width
    for mark in sorted(marks, key=lambda mark: mark.y.value):
        place = mark.x, mark.y.value
        side, align = (-1, "right") if axes.transData.transform(place)[0] > middle else (1, "left")
        text = axes.annotate(
            shortened(mark.label, 30), place, (5 * side, 4), textcoords="offset points", ha=align, fontsize=9
        )
        while text.get_window_extent().count_overlaps(taken):
            text.xyann = 5 * side, text.xyann[1] + 10
        taken.append(text.get_window_extent())
        if (lift := text.xyann[1]) > 4:
            leader = {"arrowstyle": "-", "color": _MUTED, "linewidth": 0.5, "shrinkA": 0}
            axes.annotate("", place, (5 * side, lift + 3), textcoords="offset points", arrowprops=leader)


def _legend(axes: "Axes", handles: Mapping[str, Any]) -> None:
    if handles:
        columns = max(1, 52 // (6 + max(map(len, handles))))
        # Matplotlib would leave out a label that starts with an underscore.
        labels = [f" {label}" for label in handles]
        axes.legend(
            handles.values(), labels, loc="lower left", bbox_to_anchor=(0, 1), ncols=columns, frameon=False
        )
