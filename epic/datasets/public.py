"""The public datasets: where each is kept, and how it gets there."""

import os
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from epic.core.errors import InputError
from epic.core.home import expanded, home
from epic.core.notices import log
from epic.datasets import files
from epic.datasets.files import Record

TIMEOUT = 10.0
"""Seconds of silence before a download is given up."""
DEADLINE = 300.0
"""Seconds for a whole download."""


@dataclass(frozen=True, slots=True)
class Download:
    name: str
    address: str
    count: int
    fields: tuple[str, ...]

    @property
    def file_name(self) -> str:
        return self.address.rpartition("/")[2]

    def find(self) -> Path | None:
        """Look in `EPIC_DATA`, then in the cache. A browser may have unpacked the file."""
        for folder in _folders():
            for name in (self.file_name, self.file_name.removesuffix(".gz")):
                if os.path.isfile(folder / name):  # noqa: PTH113 - Path.is_file raises in an unreadable folder.
                    return folder / name
        return None

    def records(self, path: Path) -> Iterator[Record]:
        """Refuse another file under this name, since its score would be published as this dataset's."""
        advice = f"Replace it with {self.address}, or name it by its path to use it as it is."
        count = 0
        for record in files.read_records(path):
            if missing := [name for name in self.fields if not record.has(name)]:
                raise InputError(f'{record.place}: not {self.name}, as "{missing[0]}" is missing. {advice}')
            count += 1
            yield record
        if count != self.count:
            raise InputError(f"{path} has {count} tasks, but {self.name} has {self.count}. {advice}")

    def download(self) -> Path:
        """The file appears in the cache whole and checked, or not at all."""
        import http.client
        import tempfile

        target = home("datasets") / self.file_name
        log.info("Downloading %s from %s", self.name, self.address)
        try:
            with tempfile.TemporaryDirectory(dir=target.parent) as folder:
                draft = Path(folder, self.file_name)
                _fetch(self.address, draft)
                for _ in self.records(draft):
                    pass
                return draft.replace(target)
        except InputError:
            reason = f"the reply was not its {self.count} tasks"
        except (OSError, http.client.HTTPException) as error:
            reason = str(getattr(error, "reason", error))
        raise InputError(
            f"{self.name} is not on this machine, and its download failed ({reason}). Get {self.address} "
            f"and save it as {target}, or in a folder that EPIC_DATA names."
        )


def _folders() -> Iterator[Path]:
    if folder := os.environ.get("EPIC_DATA"):
        yield expanded(folder)
    yield home("datasets")


def _fetch(address: str, target: Path) -> None:
    import time
    import urllib.request

    deadline = time.monotonic() + DEADLINE
    with urllib.request.urlopen(address, timeout=TIMEOUT) as reply, target.open("wb") as file:
        while chunk := reply.read1(2**16):
            file.write(chunk)
            if file.tell() > files.MAX_BYTES or time.monotonic() > deadline:
                raise OSError("the reply did not end")


_HUMANEVAL = ("task_id", "prompt", "entry_point", "canonical_solution")
_PLUS = (*_HUMANEVAL, "base_input", "plus_input", "atol")
_MBPP = "https://github.com/google-research/google-research/raw/master/mbpp"
_EVALPLUS = "https://github.com/evalplus"

SOURCES = {
    source.name: source
    for source in (
        Download(
            "humaneval",
            "https://github.com/openai/human-eval/raw/master/data/HumanEval.jsonl.gz",
            164,
            (*_HUMANEVAL, "test"),
        ),
        Download("mbpp", f"{_MBPP}/sanitized-mbpp.json", 427, ("task_id", "prompt", "code", "test_list")),
        Download("mbpp-full", f"{_MBPP}/mbpp.jsonl", 974, ("task_id", "text", "code", "test_list")),
        Download(
            "humaneval+",
            f"{_EVALPLUS}/humanevalplus_release/releases/download/v0.1.10/HumanEvalPlus.jsonl.gz",
            164,
            _PLUS,
        ),
        Download(
            "mbpp+", f"{_EVALPLUS}/mbppplus_release/releases/download/v0.2.0/MbppPlus.jsonl.gz", 378, _PLUS
        ),
    )
}
