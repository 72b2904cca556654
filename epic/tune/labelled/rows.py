"""The rows that a user's prompt is tuned on, and the classes among their labels."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

from epic.core.errors import InputError
from epic.core.notices import counted, warn_once
from epic.datasets.tables import Table
from epic.fitness.metrics.text import accepted_answers, plain, structure
from epic.tune.labelled.prompts import UserPrompt
from epic.tune.labelled.turns import CONVERSATION, conversation

_MOST_CLASSES = 100


@dataclass(frozen=True, slots=True)
class LabelledRow:
    id: str
    """Such as data/3, for the third row of `--data`."""
    values: dict[str, str]
    """By the prompt's placeholders."""
    label: str
    """It is "" for a metric that needs none."""
    place: str = ""
    """For messages: "data.csv, line 4"."""
    fields: dict[str, Any] = field(default_factory=dict)
    """The whole row. It is kept only for a metric that takes it, since a run stores its rows."""

    @property
    def text(self) -> str:
        """All of its input."""
        return "\n".join(self.values.values())


def read_rows(
    table: Table, own: UserPrompt, label: str, name: str, *, whole: bool = False
) -> list[LabelledRow]:
    """Return the rows that have an input, and a label if `label` names a column.

    Their ids begin with `name`. With `whole`, each keeps all of its fields.
    """
    columns = own.columns()
    rows, incomplete = [], []
    for number, row in enumerate(table.select([*columns, label] if label else columns), 1):
        values = {column: own.frame.value(row.cells[column]) for column in columns}
        answer = row.cells[label].strip() if label else ""
        if (plain(answer) or not label) and any(map(str.strip, values.values())):
            rows.append(
                LabelledRow(f"{name}/{number}", values, answer, row.place, row.fields if whole else {})
            )
            _check_conversations(rows[-1], own)
        else:
            incomplete.append(row.place)
    if incomplete:
        count = counted(len(incomplete), "row")
        warn_once(f"Left out {count} with no input or no label. The first: {incomplete[0]}.")
    return rows


def classes(rows: Sequence[LabelledRow], most: int | None = _MOST_CLASSES) -> list[str]:
    """Return the labels, if they repeat as in a classification and are at most `most`. Otherwise nothing."""
    spellings: dict[str, str] = {}
    for row in rows:
        answer = accepted_answers(row.label)[0]
        spellings.setdefault(plain(answer), answer)
    if len(spellings) > min(most or len(rows), len(rows) / 2):
        return []
    names = sorted(spellings.values())
    return names if all(name and structure(name) is None for name in names) else []


def _check_conversations(row: LabelledRow, own: UserPrompt) -> None:
    placeholders = [turn for turn in own.frame.before if turn.role == CONVERSATION]
    for turn in placeholders:
        said = conversation(row.values.get(turn.content[1:-1], ""), row.place)
        is_last = own.frame.system_only and turn is own.frame.before[-1]
        if said and is_last and said[-1].role == "assistant":
            raise InputError(
                f"{row.place}: the conversation ends with the assistant's message, which would show the "
                "model the answer. End it with the user's, and put the wanted reply in the label's column."
            )
