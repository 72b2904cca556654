"""What grades a SWE-bench instance. No search may import this module."""

import json
import re
from dataclasses import dataclass
from pathlib import Path

from epic.datasets.bugs.swebench import records_by_id
from epic.datasets.files import Record

_HUNK = re.compile(r"@@ -(\d+)(?:,(\d+))? ")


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
        lines: list[int] = []
        number = end = 0
        for row in self.patch.split("\n"):
            if hunk := _HUNK.match(row):
                number = int(hunk[1])
                end = number + int(hunk[2] or 1)
            elif number >= end and row.startswith("--- "):
                lines = changed.setdefault(row[6:].split("\t")[0], []) if row.startswith("--- a/") else []
                number = end = 0
            elif row.startswith("+") and end and number - 1 not in lines[-1:]:
                lines.append(number - 1)
            elif number < end and row[:1] in ("-", " ", ""):
                lines += [number] if row.startswith("-") else []
                number += 1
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
