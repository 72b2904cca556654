"""What grades a SWE-bench instance. No search may import this module."""

import json
from dataclasses import dataclass
from pathlib import Path

from epic.datasets.bugs.patches import changed_runs
from epic.datasets.bugs.swebench import records_by_id
from epic.datasets.files import Record


@dataclass(frozen=True, slots=True)
class InstanceAnswer:
    patch: str
    test_patch: str
    fail_to_pass: tuple[str, ...]
    pass_to_pass: tuple[str, ...]
    hints: str
    """The discussion under the report, which often gives the fix away."""

    def changed_lines(self) -> dict[str, list[int]]:
        """For each file that the fix alters, the old lines that it removes or adds something after."""
        changed: dict[str, list[int]] = {}
        for path, lines in changed_runs(self.patch):
            changed.setdefault(path, []).extend(lines or [lines.start - 1])
        return changed


def read_answers(path: str | Path) -> dict[str, InstanceAnswer]:
    """By the instance's id."""
    return {
        name: InstanceAnswer(
            record.text("patch"),
            record.text("test_patch", ""),
            _tests(record, "FAIL_TO_PASS"),
            _tests(record, "PASS_TO_PASS"),
            record.text("hints_text", ""),
        )
        for name, record in records_by_id(path).items()
    }


def _tests(record: Record, name: str) -> tuple[str, ...]:
    """The published copy holds each list as a string of JSON."""
    value = record.fields.get(name)
    if not isinstance(value, str):
        return record.texts(name)
    try:
        return Record({name: json.loads(value)}, record.place).texts(name)
    except (ValueError, RecursionError):
        raise record.wrong(name, "a list of strings") from None
