"""Unpacks the archives, and reads their runs with plain SQL, so that no code under test is the witness."""

import json
import sqlite3
import tarfile
from contextlib import closing
from pathlib import Path

FINISHED = sorted(Path(__file__).parent.glob("[0-9]*.tar.xz"))
"""The first two hold format 1, from ca9352c and f51d1c6. The third holds format 2."""
PAUSED = sorted(Path(__file__).parent.glob("paused-*.tar.xz"))


def unpacked(archive, folder):
    with tarfile.open(archive) as members:
        for member in filter(tarfile.TarInfo.isfile, members):
            (file := folder / member.name).parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(members.extractfile(member).read())
    return folder


def runs_in(archives, folder="runs"):
    """The archive and the name of each run in this folder of it."""
    found = []
    for archive in archives:
        with tarfile.open(archive) as members:
            paths = map(Path, members.getnames())
            found += [(archive, path.parent.name) for path in paths if path.match(f"{folder}/*/run.sqlite")]
    return found


def short_name(value):
    return value.name.removesuffix(".tar.xz") if isinstance(value, Path) else None


def sql(run, query):
    with closing(sqlite3.connect(f"{(run / 'run.sqlite').as_uri()}?mode=ro", uri=True)) as database:
        return database.execute(query).fetchall()


def results(run):
    """Each task's, bug's and tuning's result, and each outcome in a study, by kind and key."""
    query = "SELECT kind, key, value FROM records WHERE kind NOT LIKE '[version %'"
    return {
        (kind, key): json.loads(value)
        for kind, key, value in sql(run, query)
        if kind.split("/")[-1] in ("result", "outcome") or key == "outcome"
    }


def billed_tokens(run):
    usages = (json.loads(bill)["usage"] for (bill,) in sql(run, "SELECT bill FROM calls WHERE bill NOT NULL"))
    return sum(usage["prompt_tokens"] + usage["output_tokens"] for usage in usages)


def missing(new, old, path=""):
    """The places where `new` does not hold what `old` does. A later release may add fields."""
    if isinstance(old, dict) and isinstance(new, dict):
        places = []
        for name, value in old.items():
            places += missing(new[name], value, f"{path}.{name}") if name in new else [f"{path}.{name}"]
        return places
    if isinstance(old, list) and isinstance(new, list) and len(old) == len(new):
        return [place for n, value in enumerate(old) for place in missing(new[n], value, f"{path}[{n}]")]
    return [] if new == old else [path]
