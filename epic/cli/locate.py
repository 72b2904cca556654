"""`epic locate`: where a failing suite's fault may be, with no model."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from epic.cli import options
from epic.core.errors import InputError
from epic.core.notices import log

if TYPE_CHECKING:
    from epic.core.suites import Baseline
    from epic.repair.locating import Suspect

_LINES_SHOWN = 3
_WIDEST = 100


def locate(
    project: Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's folder.")],
    test: Annotated[str, typer.Option(metavar="CMD", help="The project's test command.")] = "pytest -q",
    top: Annotated[int, typer.Option(metavar="N", min=1, help="How many functions and files to list.")] = 10,
    allow_network: Annotated[
        bool, typer.Option("--allow-network", help="Let the tests use the network.")
    ] = False,
    allow_path: Annotated[
        list[Path] | None, options.option("Let the tests use this path. May be repeated.", "P")
    ] = None,
    test_timeout: Annotated[
        float | None, options.option("Seconds for each test; for the whole command if it is not Python.", "S")
    ] = None,
    as_json: options.Json = False,
) -> None:
    """Rank the functions that may make the tests fail. No model is used."""
    from epic.repair import locating
    from epic.sandbox.project.runner import ProjectRunner

    paths = allow_path or ()
    with ProjectRunner(project, test, network=allow_network, paths=paths, timeout=test_timeout) as runner:
        log.info("Running `%s` on a copy of %s", test, project.resolve())
        baseline = runner.baseline()
        _report(baseline, test)
        suspects = locating.locate(runner.root, baseline)
        if not suspects:
            log.warning(
                "The failures lead to no code outside the tests. "
                "If you know where the fault is, give it to `epic repair` as --at FILE:LINES."
            )
        if as_json:
            files = list(dict.fromkeys(suspect.path for suspect in suspects))
            print(
                json.dumps({"files": files[:top], "functions": list(map(asdict, suspects[:top]))}, indent=2)
            )
        elif suspects:
            print(_listing(runner.root, suspects[:top]))


def _report(baseline: "Baseline", command: str) -> None:
    failing, flaky = len(baseline.failures), baseline.flaky
    if flaky:
        log.warning("Left out as flaky: %s", ", ".join(flaky[:3]) + (", ..." if len(flaky) > 3 else ""))
    if not failing:
        raise InputError(
            f"`{command}` {'has no test that always fails' if flaky else 'already passes'}, "
            "so there is no fault to locate. Add a test that shows the bug, or choose another --test."
        )
    source = "coverage and tracebacks" if baseline.coverage else "tracebacks alone, as there is no coverage"
    log.info("Tests: %d failing, %d passing. Ranking by %s.", failing, len(baseline.passing), source)


def _listing(root: Path, suspects: Sequence["Suspect"]) -> str:
    from epic.source.textfile import TextFile

    rows = []
    for rank, suspect in enumerate(suspects, 1):
        place = f"{suspect.path}:{suspect.first}-{suspect.last}"
        rows.append(f"{rank:>2}. {suspect.name}  {place}  score {suspect.score:.2f}")
        lines = TextFile.of((root / suspect.path).read_bytes()).lines
        rows += [f"{n:>9}  {lines[n - 1].strip()[:_WIDEST]}" for n in suspect.lines[:_LINES_SHOWN]]
    return "\n".join(rows)
