"""Read a file of programs to be graded."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path

from epic.core.errors import InputError
from epic.core.notices import warn_once
from epic.datasets.files import read_records
from epic.datasets.ids import TaskIds


@dataclass(frozen=True, slots=True)
class SampleRecord:
    task_id: str
    """As the dataset spells it."""
    text: str
    whole: bool
    """It was a `solution`, which stands alone, and not a `completion`, which follows the stub."""
    place: str


def read_samples(path: str | Path, known_ids: Iterable[str]) -> Iterator[SampleRecord]:
    """Samples in the file's order. A task may have many. With both fields `solution` wins, as in EvalPlus."""
    ids = TaskIds(known_ids)
    empty = True
    for record in read_records(path):
        task_id = ids.resolve(record.task_id(), record.place)
        if not record.fields.keys() & {"completion", "solution"}:
            raise record.wrong("completion", 'text, or give a whole program as "solution"')
        whole = record.has("solution")
        if not whole and not record.has("completion"):
            warn_once(f"{path} has samples that are null. They count as empty replies.")
        yield SampleRecord(
            task_id, record.text("solution" if whole else "completion", ""), whole, record.place
        )
        empty = False
    if empty:
        raise InputError(
            f'{path} holds no samples. Write one JSON object a line: "task_id" and "completion".'
        )
