"""`epic select`: the best of each task's samples, judged without hidden tests."""

import errno
import json
import sys
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from epic.cli.options import Json, option
from epic.core.errors import InputError, Paused
from epic.core.notices import warn_once

if TYPE_CHECKING:
    from epic.solve.selection import Selected, TaskSamples


def select(
    samples: Annotated[
        Path, typer.Argument(metavar="SAMPLES", help="JSON Lines of task_id, and completion or solution.")
    ],
    problems: Annotated[
        str, option("A dataset's name, or a file of tasks. Its tests are not used.", "TASKS")
    ],
    tests: Annotated[
        Path | None,
        option("Tests that may be wrong: a Python file, or JSON Lines of task_id and tests.", "FILE"),
    ] = None,
    trust_tests: Annotated[
        bool, typer.Option("--trust-tests", help="Rank the tests in FILE first, with the examples.")
    ] = False,
    examples: Annotated[bool, typer.Option(help="Use the examples in docstrings.")] = True,
    out: Annotated[Path, typer.Option(metavar="CHOSEN.jsonl", help="One sample for each task.")] = Path(
        "chosen.jsonl"
    ),
    workers: Annotated[int | None, option("Programs run at once. [default: one for each core]", "N")] = None,
    as_json: Json = False,
) -> None:
    """Choose the best of each task's samples, with no model and no hidden tests."""
    from epic.sandbox.functions import Sandbox
    from epic.solve.selection import choose

    if trust_tests and tests is None:
        raise InputError("--trust-tests needs tests. Add --tests FILE.")
    with Sandbox(workers) as sandbox:
        pools = _read_pools(samples, problems, tests, examples=examples, trust_tests=trust_tests)
        _check_out(out, inputs=filter(None, (samples, Path(problems), tests)))
        choices = list(_with_progress(choose(pools, sandbox), len(pools)))
    _write(out, "".join(json.dumps(asdict(choice)) + "\n" for choice in choices))
    summary = {
        "tasks": len(choices),
        "samples": sum(choice.samples for choice in choices),
        "verified": sum(choice.verified for choice in choices),
        "chosen": str(out),
    }
    rows = (f"{name:<8}  {value}" for name, value in summary.items())
    print(json.dumps(summary, indent=2) if as_json else "\n".join(rows))


def _read_pools(
    samples: Path, problems: str, tests: Path | None, *, examples: bool, trust_tests: bool
) -> list["TaskSamples"]:
    """In the dataset's order. Only its tasks leave this function, and not their tests or solutions."""
    from epic.datasets.catalog import load_problems
    from epic.datasets.samples import SampleRecord, read_samples
    from epic.datasets.visible import read_tests
    from epic.solve.selection import TaskSamples, trial_for

    tasks = [problem.task for problem in load_problems(problems).problems]
    suites = read_tests(tests, tasks) if tests else {}
    found: dict[str, list[SampleRecord]] = {task.id: [] for task in tasks}
    for sample in read_samples(samples, found):
        found[sample.task_id].append(sample)
    pools = [
        TaskSamples(
            task,
            found[task.id],
            trial_for(task, suites.get(task.id), examples=examples, trust_tests=trust_tests),
        )
        for task in tasks
        if found[task.id]
    ]
    _warn_of([t.id for t in tasks if not found[t.id]], len(tasks), "No samples", "They are left out.")
    untested = [p.task.id for p in pools if not (p.trial.examples.cases or p.trial.tests.cases)]
    _warn_of(untested, len(pools), "No examples or tests", "Their inputs are guessed; --tests does better.")
    return pools


def _warn_of(ids: Sequence[str], total: int, lack: str, consequence: str) -> None:
    if ids:
        some = ", ".join(ids[:3]) + (", ..." if len(ids) > 3 else "")
        warn_once(f"{lack} for {len(ids)} of {total} tasks ({some}). {consequence}")


def _check_out(out: Path, inputs: Iterable[Path]) -> None:
    """Before minutes of work, and without emptying an earlier result."""
    try:
        if out.is_file() and any(path.exists() and out.samefile(path) for path in inputs):
            raise InputError(f"The choices would overwrite the input {out}. Choose another --out.")
        out.parent.mkdir(parents=True, exist_ok=True)
        if not out.is_fifo():
            out.open("a").close()
    except OSError as error:
        raise _unwritable(out, error) from error


def _write(out: Path, text: str) -> None:
    try:
        out.write_text(text, encoding="utf-8")
    except OSError as error:
        raise _unwritable(out, error) from error


def _unwritable(out: Path, error: OSError) -> Exception:
    if error.errno in (errno.ENOSPC, errno.EDQUOT):
        return Paused("disk", f"No room is left for {out}. Free some space and select again.")
    return InputError(f"Cannot write {out}: {error.strerror}. Choose another --out.")


def _with_progress(choices: Iterator["Selected"], total: int) -> Iterable["Selected"]:
    from rich.console import Console
    from rich.progress import track

    shown = sys.stderr.isatty()
    return track(
        choices, "Selecting", total=total, console=Console(stderr=True), transient=True, disable=not shown
    )
