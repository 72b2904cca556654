"""SWE-bench: its instances as a search may see them, their code, and predictions for its harness.

What grades a patch is in `swebench_answers`, which search code must not import.
"""

import json
import re
from contextlib import AbstractContextManager
from dataclasses import dataclass
from pathlib import Path

from epic.core.errors import InputError
from epic.core.home import expanded
from epic.datasets.bugs import clones
from epic.datasets.bugs.clones import is_clone
from epic.datasets.bugs.reports import tidy_report
from epic.datasets.files import Record, read_records

_COMMIT = re.compile(r"[0-9a-fA-F]{7,64}")
_REPOSITORY = re.compile(r"(?:\w[\w.-]*/)?\w[\w.-]*")


@dataclass(frozen=True, slots=True)
class Instance:
    id: str
    repository: str
    """As `owner/name`."""
    base_commit: str
    report: str


def read_instances(path: str | Path) -> list[Instance]:
    """From JSON Lines or a JSON array, in order. The grading fields need not be there."""
    return [
        Instance(
            name,
            _shaped(record, "repo", _REPOSITORY, "a repository as owner/name"),
            _shaped(record, "base_commit", _COMMIT, "a commit's hash"),
            tidy_report(record.text("problem_statement"), f'{record.place}: "problem_statement"'),
        )
        for name, record in records_by_id(path).items()
    ]


def records_by_id(path: str | Path) -> dict[str, Record]:
    records: dict[str, Record] = {}
    for record in read_records(path):
        name = record.text("instance_id").strip()
        if not name:
            raise record.wrong("instance_id", "a name")
        if name in records:
            raise InputError(f"{record.place}: {name} is also at {records[name].place}. Keep one.")
        records[name] = record
    if not records:
        raise InputError(f"{path} holds no instances. Give a SWE-bench file as JSON Lines or a JSON array.")
    return records


def find_clone(instance: Instance, clones: Path) -> Path:
    """In a folder of clones, each named `owner__name`, `owner/name` or `name`; or that folder itself."""
    names = (instance.repository.replace("/", "__"), instance.repository, instance.repository.split("/")[-1])
    for folder in (*(clones / name for name in names), clones):
        if is_clone(folder):
            return folder
    raise InputError(
        f"{instance.id} needs a git clone of {instance.repository}. Put one at {clones / names[-1]}."
    )


def exported(instance: Instance, folder: Path) -> AbstractContextManager[Path]:
    """The base commit's files, from its clone in this folder."""
    clone = find_clone(instance, expanded(folder).resolve())
    return clones.exported(clone, instance.base_commit, instance.repository.split("/")[-1])


def prediction(instance_id: str, model: str, patch: str | None) -> str:
    """A line of `predictions.jsonl`, with its line end. The harness counts an empty patch as unresolved."""
    diff = patch if not patch or patch.endswith("\n") else patch + "\n"
    return (
        json.dumps({"instance_id": instance_id, "model_name_or_path": model, "model_patch": diff or ""})
        + "\n"
    )


def _shaped(record: Record, name: str, shape: re.Pattern[str], wanted: str) -> str:
    value = record.text(name).strip()
    if not shape.fullmatch(value):
        raise record.wrong(name, wanted)
    return value
