"""Where a tuned prompt is right and wrong: each test item, each class, and which classes it confuses."""

from collections import Counter
from collections.abc import Sequence

from epic.fitness.metrics import plain
from epic.fitness.metrics.classes import named_class
from epic.report import parts
from epic.report.blocks import Block, Cell, Column, Status, Table
from epic.report.parts import Part
from epic.report.reading import Record

_OTHER = "(no class)"
_MOST_CLASSES = 100
_WIDEST_MATRIX = 16
"""With more classes than this, the confusions are listed instead."""


def item_table(rows: Sequence[Record], noun: str, *, compared: bool) -> Table:
    """A row for each test item, which can be filtered by what became of it.

    Args:
        rows: The test's results. Those of a user's own prompt also have `input`, `label` and `reply`.
        noun: What an item is called.
        compared: Whether a winner met the default. If not, only the default's results are shown.
    """
    names = ["Default", "Winner"] if compared else ["Default"]
    labelled = all("input" in row for row in rows)
    columns = [Column(noun.title()), Column("Result")]
    if labelled:
        columns += [Column(title, prose=True) for title in ("Input", "Label", *(f"{n} reply" for n in names))]
    else:
        columns += [column for name in names for column in (Column(name), Column(f"{name} tokens", ","))]
    cells, details = [], []
    for row in rows:
        trials = dict(zip(names, (row["default"], row), strict=False))
        own: list[Cell] = [row["task_id"], _result(row, compared=compared)]
        if labelled:
            own += [_one_line(_input(row)), _one_line(row["label"]), *map(_reply, trials.values())]
            details.append(_details(row, trials))
        else:
            own += [cell for trial in trials.values() for cell in (_ending(trial), trial["tokens"])]
        cells.append(own)
    caption = "Open a row for its whole input and replies." if labelled else ""
    return Table(f"test-{noun}s", f"Each {noun} of the test", caption, columns, cells, details, filter_by=1)


def class_tables(rows: Sequence[Record], *, compared: bool) -> list[Block]:
    """Results for each class, and each prompt's confusion matrix. None unless the labels are classes."""
    if not all("label" in row for row in rows):
        return []
    spellings: dict[str, str] = {}
    for row in rows:
        spellings.setdefault(plain(row["label"]), row["label"])
    if not 2 <= len(spellings) <= min(_MOST_CLASSES, len(rows) / 2):
        return []
    classes, counts = sorted(spellings.values()), {}
    labels = [spellings[plain(row["label"])] for row in rows]
    for side in ("default", "winner") if compared else ("default",):
        trials = (row["default"] if side == "default" else row for row in rows)
        pairs = zip(labels, trials, strict=True)
        counts[side] = Counter((label, _predicted(trial, label, classes)) for label, trial in pairs)
    draw = _matrix if len(classes) <= _WIDEST_MATRIX else _confusions
    return [_by_class(classes, counts), *(draw(name, classes, own) for name, own in counts.items())]


def _result(row: Record, *, compared: bool) -> Status:
    before, after = row["default"], row
    if not compared:
        return Status("right", True) if before["solved"] else Status("wrong", False)
    if before["solved"] != after["solved"]:
        return Status("fixed", True) if after["solved"] else Status("broken", False)
    if not after["solved"] and "reply" in after and before["progress"] != after["progress"]:
        return Status("better", True) if after["progress"] > before["progress"] else Status("worse", False)
    return Status("still right" if after["solved"] else "still wrong")


def _ending(trial: Record) -> Status:
    failure = f"error: {trial['error']}" if trial["error"] else "unsolved"
    return Status("solved" if trial["solved"] else failure, trial["solved"])


def _reply(trial: Record) -> Status:
    text = f"error: {trial['error']}" if trial["error"] else trial.get("reply") or "(empty)"
    return Status(_one_line(text), trial["solved"])


def _input(row: Record) -> str:
    values = row["input"]
    return " · ".join(f"{name}: {text}" if len(values) > 1 else str(text) for name, text in values.items())


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _details(row: Record, trials: dict[str, Record]) -> list[Part]:
    replies = []
    for name, trial in trials.items():
        title = f"{name}: score {trial['progress']:.3g}, {trial['tokens']:,} tokens"
        text = "\n".join(filter(None, (trial.get("reply"), trial["error"] and f"error: {trial['error']}")))
        replies.append(parts.code(title, text))
    inputs = [parts.code(name, str(text)) for name, text in row["input"].items()]
    label = [parts.code("Label", row["label"])] if row["label"] else []
    return [*inputs, *label, parts.side_by_side(replies)]


def _predicted(trial: Record, label: str, classes: Sequence[str]) -> str:
    """The class that a reply chose. The metric alone decides whether it was the right one."""
    if trial["solved"]:
        return label
    named = named_class(trial.get("reply") or "", classes)
    return _OTHER if named is None or named == label else named


def _by_class(classes: Sequence[str], counts: dict[str, Counter[tuple[str, str]]]) -> Table:
    rows: list[list[Cell]] = []
    for name in classes:
        size = sum(count for (label, _), count in counts["default"].items() if label == name)
        row: list[Cell] = [name, size]
        for own in counts.values():
            right = own[name, name]
            chosen = sum(count for (_, predicted), count in own.items() if predicted == name)
            row += [right / size, right / chosen if chosen else None, 2 * right / (size + chosen)]
        rows.append(row)
    measures = {"recall": ".0%", "precision": ".0%", "F1": ".2f"}
    columns = [Column(f"{side.title()} {name}", spec) for side in counts for name, spec in measures.items()]
    caption = (
        "Recall is the share of a class's rows that were right. Precision is the share of the replies that "
        "chose a class that were right. A class with few rows has rough figures."
    )
    return Table("classes", "Each class", caption, [Column("Class"), Column("Rows", ","), *columns], rows)


def _matrix(side: str, classes: Sequence[str], counts: Counter[tuple[str, str]]) -> Table:
    chosen = [*classes, _OTHER]

    def cell(label: str, predicted: str) -> Status:
        count = counts[label, predicted]
        return Status(str(count), label == predicted if count else None)

    return Table(
        f"confusion-{side}",
        f"The {side}'s confusion matrix",
        f"A row for each label, and a column for the class that the reply chose. {_OTHER} counts the wrong "
        "replies that name no class, or that name the label in a form that the metric rejects.",
        [Column("Label"), *(Column(name, ",") for name in chosen)],
        [[label, *(cell(label, predicted) for predicted in chosen)] for label in classes],
    )


def _confusions(side: str, classes: Sequence[str], counts: Counter[tuple[str, str]]) -> Table:
    return Table(
        f"confusion-{side}",
        f"The {side}'s confusions",
        f"The cells of the confusion matrix of {len(classes)} classes that hold mistakes, the largest first.",
        [Column("Label"), Column("The reply chose"), Column("Rows", ",")],
        [[label, chosen, count] for (label, chosen), count in counts.most_common() if label != chosen],
    )
