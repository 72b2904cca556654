"""SWE-bench: its instances as a search may see them, their code, and predictions for its harness.

What grades a patch is in `swebench_answers`, which search code must not import.
"""

import json
import os
import re
import subprocess
import tempfile
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from epic.core.errors import InputError
from epic.core.home import expanded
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
        if (folder / ".git").exists() or ((folder / "HEAD").is_file() and (folder / "objects").is_dir()):
            return folder
    raise InputError(
        f"{instance.id} needs a git clone of {instance.repository}. Put one at {clones / names[-1]}."
    )


@contextmanager
def exported(instance: Instance, clones: Path) -> Iterator[Path]:
    """The base commit's files in a temporary folder, without the history, which holds the fix.

    The clone is only read. `git archive` would not do, as it drops and rewrites files marked for export.
    """
    clone = find_clone(instance, expanded(clones).resolve())
    objects = _git(clone, {}, "rev-parse", "--git-path", "objects")
    with tempfile.TemporaryDirectory(prefix="epic-instance-") as folder:
        root = Path(folder, "tree", instance.repository.split("/")[-1])
        root.mkdir(parents=True)
        # A repository of our own, so that none of the clone's settings, such as a sparse checkout, apply.
        own = {"GIT_DIR": f"{folder}/git", "GIT_WORK_TREE": str(root), "GIT_CONFIG_GLOBAL": os.devnull}
        _git(root, own, "init", "--quiet")
        Path(folder, "git/objects/info/alternates").write_bytes(os.fsencode(clone / objects) + b"\n")
        try:
            _git(root, own, "read-tree", "--reset", "-u", instance.base_commit)
        except InputError as error:
            raise InputError(
                f"{instance.id}: cannot take commit {instance.base_commit[:12]} from {clone}. "
                f"Fetch the whole history of {instance.repository} into it. {error}"
            ) from None
        yield root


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


def _git(folder: Path, settings: Mapping[str, str], *arguments: str) -> str:
    inherited = {name: value for name, value in os.environ.items() if not name.startswith("GIT_")}
    try:
        done = subprocess.run(
            ["git", *arguments], cwd=folder, env={**inherited, **settings}, capture_output=True
        )
    except FileNotFoundError:
        raise InputError("SWE-bench instances need git. Install it.") from None
    if done.returncode:
        raise InputError(f"git said: {done.stderr.decode(errors='replace').strip()[:300]}")
    return os.fsdecode(done.stdout).rstrip("\n")
