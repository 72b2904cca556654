"""What opens under a bug. To show more evidence, add a function to `_EVIDENCE`."""

import base64
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from epic.repair.attempts import Patch
from epic.repair.recorded_bug import source_key
from epic.report import parts
from epic.report.parts import Part
from epic.report.reading import Record, RunView
from epic.source.diffs import make_diff
from epic.source.textfile import TextFile

MOST_PATCHES = 20


@dataclass(frozen=True)
class BugView:
    """One bug in one run. `case` and `result` are empty until they are recorded."""

    run: RunView
    id: str
    case: Record
    result: Record


def details(run: RunView, bug: str) -> list[Part]:
    result = run.results.get(bug) or run.record("so far", bug) or {}
    repair = BugView(run, bug, run.record("case", bug) or {}, result)
    return [part for evidence in _EVIDENCE for part in evidence(repair)]


def _facts(repair: BugView) -> Iterator[Part]:
    if result := repair.run.results.get(repair.id):
        samples = ", ".join(f"{count} {fate}" for fate, count in result["samples"].items())
        counts = {"Rounds": result["rounds"], "Calls": result["calls"], "Samples": samples}
        ended = None if result["solved"] and result["stop_reason"] == "limit" else result["stop_reason"]
        yield parts.facts(counts | {"Ended by": ended, "Error": result["error"]})


def _failure(repair: BugView) -> Iterator[Part]:
    if failure := repair.case.get("failure"):
        test = "\n".join(dict.fromkeys(filter(None, (failure["test"], failure.get("assertion")))))
        yield parts.failures("The failing test, before any patch", [(test, failure["message"])])


def _patches(repair: BugView) -> Iterator[Part]:
    patches, correct = repair.result.get("patches", ()), repair.result.get("correct_rank")
    others = []
    for rank, patch in enumerate(patches, 1):
        title = f"Patch {rank} of {len(patches)}, {'the true fix' if rank == correct else 'passes the tests'}"
        if rank in (1, correct):
            yield _diff(repair, title, patch)
        elif rank <= MOST_PATCHES:
            others.append(_diff(repair, title, patch))
    if others:
        rest = " (tasks.jsonl has the rest)" if len(patches) > MOST_PATCHES else ""
        yield parts.folded(f"{len(others)} more{rest}", others)


def _closest(repair: BugView) -> Iterator[Part]:
    if closest := repair.result.get("closest"):
        yield _diff(repair, "The closest patch, which is no fix", closest)
        yield parts.code("How it fails", repair.result["closest_failure"])


def _diff(repair: BugView, title: str, record: Record) -> Part:
    patch, old = Patch.load(record), {}
    for path in dict.fromkeys(part.path for part in patch.parts):
        read = repair.run.record("source", source_key(repair.id, path)) or {}
        if not (source := repair.case.get("sources", {}).get(path) or read.get("contents")):
            return parts.code(f"{title}: for {patch.path}:{patch.first}-{patch.last}", "\n".join(patch.lines))
        old[path] = TextFile.of(base64.b64decode(source)).text.removesuffix("\n") + "\n"
    diffs = (
        make_diff(path, old[path].encode(), text.encode(errors="backslashreplace"))
        for path, text in patch.texts(old.__getitem__).items()
    )
    return parts.patch(f"{title}: {', '.join(old)}", b"".join(diffs).decode())


_EVIDENCE: tuple[Callable[[BugView], Iterator[Part]], ...] = (_facts, _failure, _patches, _closest)
