"""Where `epic locate --issue` ranks the fixed file of SWE-bench instances, and how fast it is.

Run as `python -m epic.experiments.benchmarks.reports accuracy` or `... speed`. EPIC_DATA names a folder with
swebench-lite-26.jsonl and a git clone of each repository, under the repository's name.
"""

import argparse
import json
import math
import os
import re
import shutil
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections import Counter
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from epic.core.errors import InputError
from epic.datasets.bugs.swebench import exported, read_instances
from epic.datasets.bugs.swebench_answers import InstanceAnswer, read_answers
from epic.source.index.files import is_aside, is_test, source_files
from epic.source.index.project import Index
from epic.source.index.ranking import rank

_TOPS = (1, 3, 5, 10)
_METHODS = ("epic", "bm25", "bm25_source_only", "bm25_distinct_words", "epic_function")
_LINES = 500_000


def bm25(texts: dict[str, str], report: str, *, distinct: bool = False) -> list[str]:
    """Okapi BM25 over whole files and their paths, with k1 = 1.5 and b = 0.75."""
    words = re.compile(r"[a-z0-9]+")
    counts = {path: Counter(words.findall(f"{path} {text}".lower())) for path, text in texts.items()}
    holders = Counter(word for own in counts.values() for word in own)
    mean = sum(own.total() for own in counts.values()) / len(counts)
    said = words.findall(report.lower())
    asked = Counter(dict.fromkeys(said, 1) if distinct else said)

    def score(path: str) -> float:
        own = counts[path]
        damping = 1.5 * (0.25 + 0.75 * own.total() / mean)
        rarity = {
            w: math.log(1 + (len(counts) - holders[w] + 0.5) / (holders[w] + 0.5)) for w in asked if w in own
        }
        return sum(asked[w] * rarity[w] * own[w] / (own[w] + damping) for w in rarity)

    return sorted(counts, key=score, reverse=True)


def fixed_parts(index: Index, answer: InstanceAnswer) -> list[int]:
    """The innermost function or block around each line that the fix changes."""
    found = set()
    for path, lines in answer.changed_lines().items():
        own = [n for n, part in enumerate(index.parts) if part.kind != "class" and index.path_of(n) == path]
        for line in lines:
            found.update([n for n in own if index.parts[n].first <= line <= index.parts[n].last][-1:])
    return sorted(found)


def judge(index: Index, report: str, answer: InstanceAnswer) -> dict[str, int | None]:
    """The rank of the first fixed file for each method, and of the first fixed function or block."""

    def first(hits: Sequence[bool]) -> int | None:
        return hits.index(True) + 1 if True in hits else None

    fixed = answer.changed_lines()
    places = {(index.path_of(n), index.parts[n].first) for n in fixed_parts(index, answer)}
    texts = {path: "\n".join(index.lines(path)) for path in index.paths if path.endswith(".py")}
    source = {path: text for path, text in texts.items() if not is_test(path) and not is_aside(path)}
    ranking = rank(index, report, top=100)
    files = {"epic": ranking.files, "bm25": bm25(texts, report), "bm25_source_only": bm25(source, report)}
    files["bm25_distinct_words"] = bm25(source, report, distinct=True)
    ranks = {method: first([path in fixed for path in paths]) for method, paths in files.items()}
    return ranks | {
        "epic_function": first([(place.path, place.first) in places for place in ranking.functions])
    }


def accuracy(instances: Path, clones: Path) -> dict[str, Any]:
    answers, index, rows = read_answers(instances), None, {}
    for instance in read_instances(instances):
        with exported(instance, clones) as root:
            index = Index.of_copy(root, index)
            rows[instance.id] = judge(index, instance.report, answers[instance.id])
    tops = {
        method: {f"top_{n}": sum((row[method] or math.inf) <= n for row in rows.values()) for n in _TOPS}
        for method in _METHODS
    }
    return {"instances": len(rows), **tops, "each": rows}


def speed(instances: Path) -> dict[str, Any]:
    """Whole processes, on 500,000 lines of Python's standard library, with the longest of the reports."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        copied = _copy_library(folder / "project")
        report = max((instance.report for instance in read_instances(instances)), key=len)
        (folder / "report.md").write_text(report, encoding="utf-8")
        time.sleep(2)  # Files younger than this are read again by the next query.
        result = {"files": len(copied), "lines": sum(copied.values()), "first": _timed(folder)}
        result["repeats"] = [_timed(folder) for _ in range(3)]
        with next(iter(copied)).open("a") as file:
            file.write("\nCHANGED = True\n")
        result["after_an_edit"] = _timed(folder)
        result["cache_mb"] = round(sum(path.stat().st_size for path in folder.glob("home/index/*")) / 2**20)
        return result


def _copy_library(project: Path) -> dict[Path, int]:
    """Its tests make up the number, under other names so that they are ranked like the rest."""
    library, copied, total = Path(sysconfig.get_path("stdlib")), {}, 0
    for path in sorted((path for path, _ in source_files(library) if path.endswith(".py")), key=is_test):
        copy = project / path.replace("test", "check")
        copy.parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(library / path, copy)
        copied[copy] = copy.read_bytes().count(b"\n")
        if (total := total + copied[copy]) >= _LINES:
            return copied
    raise InputError(f"{library} has only {total:,} lines. Use a Python that comes with its own tests.")


def _timed(folder: Path) -> dict[str, float]:
    command = [sys.executable, "-m", "epic", "locate", f"{folder}/project", "--issue", f"{folder}/report.md"]
    start = time.perf_counter()
    child = subprocess.Popen(
        command, env=os.environ | {"EPIC_HOME": f"{folder}/home"}, stdout=subprocess.DEVNULL
    )
    _, status, usage = os.wait4(child.pid, 0)
    child.returncode = os.waitstatus_to_exitcode(status)
    if child.returncode:
        raise subprocess.CalledProcessError(child.returncode, command)
    return {
        "seconds": round(time.perf_counter() - start, 2),
        "cpu_seconds": round(usage.ru_utime + usage.ru_stime, 2),
        "peak_mb": round(usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)),
    }


def main() -> None:
    data = Path(os.environ.get("EPIC_DATA", "."))
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("measure", choices=("accuracy", "speed"))
    parser.add_argument("--instances", type=Path, default=data / "swebench-lite-26.jsonl")
    options = parser.parse_args()
    result = accuracy(options.instances, data) if options.measure == "accuracy" else speed(options.instances)
    print(json.dumps(result, indent=1))


if __name__ == "__main__":
    main()
