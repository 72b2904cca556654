"""What the tests said of each change so far, so that making bugs can go on where it stopped."""

import hashlib
import json
from collections.abc import Mapping, Sequence
from contextlib import suppress
from dataclasses import asdict
from pathlib import Path

from epic.core.seeds import digest
from epic.core.suites import Failure, load_failure
from epic.sandbox.project.runner import ProjectRunner
from epic.store.database import write_error


class TrialJournal:
    """A file of JSON lines. An entry counts only for the same `setup`: the code, tests and command."""

    def __init__(self, path: Path, runner: ProjectRunner, setup: object) -> None:
        self._path, self._runner, self._setup = path, runner, digest(setup)
        self._known: dict[str, tuple[Failure, ...]] = {}
        for line in path.read_bytes().splitlines() if path.is_file() else ():
            with suppress(ValueError, KeyError, TypeError):  # A kill may have cut the line short.
                entry = json.loads(line)
                if entry["setup"] == self._setup:
                    self._known[entry["change"]] = tuple(map(load_failure, entry["failures"]))
        if not self._known:  # Entries for an earlier state of the project would only pile up.
            path.unlink(missing_ok=True)
        self.earlier = len(self._known)
        """How many changes were tried before."""

    def try_fault(self, files: Mapping[str, bytes], tests: Sequence[str]) -> tuple[Failure, ...]:
        change = digest({path: hashlib.sha256(data).hexdigest() for path, data in files.items()}, list(tests))
        if change not in self._known:
            failures = self._known[change] = self._runner.try_fault(files, tests)
            entry = {"setup": self._setup, "change": change, "failures": list(map(asdict, failures))}
            try:
                self._path.parent.mkdir(parents=True, exist_ok=True)
                with self._path.open("a") as file:
                    file.write("\n" + json.dumps(entry))
            except OSError as error:
                raise write_error(self._path, error) from error
        return self._known[change]
