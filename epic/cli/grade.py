"""`epic grade`: pass@k, and a status for each sample."""

import errno
import json
import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, TextIO

import typer

from epic.core.errors import InputError, Paused
from epic.core.notices import warn_once

if TYPE_CHECKING:
    from epic.core.hidden import Problem
    from epic.solve.grading import GradeCounts, Graded

_USUAL_KS = (1, 10, 100)


def grade(
    samples: Annotated[
        Path,
        typer.Argument(metavar="SAMPLES", help="JSON Lines of task_id, and completion or solution."),
    ],
    problems: Annotated[str, typer.Option(metavar="TASKS", help="A dataset's name, or a file of tasks.")],
    out: Annotated[
        Path | None,
        typer.Option(metavar="RESULTS.jsonl", help="One line for each sample. By default beside SAMPLES."),
    ] = None,
    k: Annotated[
        str | None,
        typer.Option(metavar="1,10", help="Values of k. By default 1, 10 and 100, as the samples allow."),
    ] = None,
    split: Annotated[str | None, typer.Option(help="Only this split of MBPP, such as test.")] = None,
    workers: Annotated[
        int | None, typer.Option(min=1, help="Programs run at once. By default one for each core.")
    ] = None,
    timeout: Annotated[
        float | None, typer.Option(help="CPU seconds for each test. By default the dataset's.")
    ] = None,
    as_json: Annotated[bool, typer.Option("--json", help="Print the summary as JSON.")] = False,
) -> None:
    """Grade samples on their tasks' hidden tests, and print pass@k."""
    from epic.datasets.catalog import load_problems
    from epic.datasets.samples import read_samples
    from epic.sandbox.functions import LONGEST_SECONDS, Sandbox
    from epic.solve import grading

    ks = _USUAL_KS if k is None else _parse_ks(k)
    if timeout is not None and not 0 < timeout <= LONGEST_SECONDS:
        raise InputError(f"--timeout must be above 0 and at most {LONGEST_SECONDS} seconds, not {timeout:g}.")
    chosen = load_problems(problems, split=split).problems
    by_id = {p.task.id: p for p in (grading.with_time_limit(chosen, timeout) if timeout else chosen)}
    total = _check_samples(samples, by_id)
    out = out or _default_out(samples)
    tally = grading.GradeCounts()
    with _results_file(out, inputs=(samples, Path(problems))) as file, Sandbox(workers) as sandbox:
        results = grading.grade_samples(read_samples(samples, by_id), by_id, sandbox)
        for graded in _with_progress(results, total):
            tally.add(graded)
            print(json.dumps(_line(graded)), file=file)
    summary = _summary(tally, ks, by_id, asked=k is not None) | {"results": out and str(out)}
    print(json.dumps(summary, indent=2) if as_json else _table(summary))


def _parse_ks(text: str) -> tuple[int, ...]:
    parts = [part.strip() for part in text.split(",")]
    if not all(part.isdecimal() and len(part) < 10 and int(part) for part in parts):
        raise InputError(f'--k takes whole numbers from 1 up, such as 1,10, not "{text}".')
    return tuple(sorted(set(map(int, parts))))


def _check_samples(samples: Path, problems: dict[str, "Problem"]) -> int | None:
    """Find a bad line before anything runs, and count the samples. A pipe can be read only once."""
    from epic.datasets.samples import read_samples
    from epic.solve.grading import hidden_suite

    if _is_stream(samples):
        return None
    total = 0
    for sample in read_samples(samples, problems):
        hidden_suite(problems[sample.task_id], sample)
        total += 1
    return total


def _is_stream(path: Path) -> bool:
    return str(path).startswith(("/dev/stdin", "/dev/fd/")) or (os.path.exists(path) and path.is_fifo())  # noqa: PTH110


def _default_out(samples: Path) -> Path | None:
    if _is_stream(samples) or not os.access(samples.parent, os.W_OK):
        warn_once(f"No results file can be written beside {samples}. Use --out to get one.")
        return None
    return samples.with_name(Path(samples.name.removesuffix(".gz")).stem + "_results.jsonl")


@contextmanager
def _results_file(out: Path | None, inputs: Iterable[Path]) -> Iterator[TextIO]:
    out = out or Path(os.devnull)
    try:
        if out.is_file() and any(path.exists() and out.samefile(path) for path in inputs):
            raise InputError(f"The results would overwrite the input {out}. Choose another --out.")
        out.parent.mkdir(parents=True, exist_ok=True)
        with out.open("w", encoding="utf-8", buffering=1) as file:
            yield file
    except OSError as error:
        if error.errno in (errno.ENOSPC, errno.EDQUOT):
            raise Paused("disk", f"No room is left for {out}. Free some space and grade again.") from error
        raise InputError(f"Cannot write {out}: {error.strerror}. Choose another --out.") from error


def _with_progress(results: Iterator["Graded"], total: int | None) -> Iterable["Graded"]:
    if not sys.stderr.isatty():
        return results
    from rich.console import Console
    from rich.progress import track

    return track(results, "Grading", total=total, console=Console(stderr=True), transient=True)


def _line(graded: "Graded") -> dict[str, object]:
    outcome = graded.outcome
    return {
        "task_id": graded.task_id,
        "passed": graded.passed,
        "status": outcome.status if outcome else "skipped",
        "detail": outcome.detail if outcome else f"needs {', '.join(graded.missing)}",
    }


def _summary(
    tally: "GradeCounts", ks: Iterable[int], task_ids: Iterable[str], *, asked: bool
) -> dict[str, object]:
    from epic.sandbox.packages import describe_missing

    if not tally.samples:
        raise InputError(f"No sample can be graded. {describe_missing(tally.skipped)}")
    if tally.skipped:
        warn_once(f"pass@k leaves out {len(tally.skipped)} of the tasks. {describe_missing(tally.skipped)}")
    sampled = tally.samples.keys() | tally.skipped.keys()
    if unsampled := [task_id for task_id in task_ids if task_id not in sampled]:
        examples = ", ".join(unsampled[:3]) + (", ..." if len(unsampled) > 3 else "")
        warn_once(
            f"No samples for {len(unsampled)} of {len(unsampled) + len(sampled)} tasks ({examples}). "
            "pass@k leaves them out."
        )
    scores = {f"pass@{k}": tally.pass_at(k) for k in ks}
    if asked and (skipped := [name for name, score in scores.items() if score is None]):
        task_id, fewest = tally.samples.most_common()[-1]
        warn_once(f"Skipped {', '.join(skipped)}: every task needs k samples, and {task_id} has {fewest}.")
    return {
        "tasks": len(tally.samples),
        "tasks_without_samples": len(unsampled),
        **({"tasks_skipped": len(tally.skipped)} if tally.skipped else {}),
        "samples": tally.samples.total(),
        "passed": tally.passes.total(),
        "statuses": dict(tally.statuses.most_common()),
        **{name: score for name, score in scores.items() if score is not None},
    }


def _table(summary: dict[str, object]) -> str:
    rows: dict[str, str] = {}
    for name, value in summary.items():
        if isinstance(value, dict):
            rows |= {f"  {status}": str(count) for status, count in value.items()}
        elif isinstance(value, float):
            rows[name] = f"{value:.4f}"
        elif value and name != "passed":
            rows[name.replace("_", " ")] = str(value)
    width = max(map(len, rows))
    return "\n".join(f"{name:<{width}}  {value}" for name, value in rows.items())
