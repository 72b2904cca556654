"""`epic locate`: where a fault may be, from failing tests or a bug report, with no model."""

import json
from collections.abc import Sequence
from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from epic.cli import options
from epic.cli.running import test_settings
from epic.cli.settings import given, with_settings
from epic.core.errors import InputError
from epic.core.home import expanded
from epic.core.notices import log

if TYPE_CHECKING:
    from epic.core.suites import Baseline
    from epic.repair.locating import Suspect
    from epic.source.index.ranking import RankedPlace, Ranking

_LINES_SHOWN = 3
_WIDEST = 100


@with_settings("epic.repair.settings:ProjectSettings")
def locate(
    context: typer.Context,
    project: Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's folder.")],
    issue: Annotated[
        str | None,
        options.option("A bug report, or - for standard input. Tests then run only with --test.", "FILE"),
    ] = None,
    top: Annotated[int, typer.Option(metavar="N", min=1, help="How many functions and files to list.")] = 10,
    as_json: options.Json = False,
) -> None:
    """Rank the functions that may hold a fault, from failing tests or a bug report. No model is used."""
    from epic.datasets.bugs.reports import read_report

    tests, report = test_settings(context, project), None if issue is None else read_report(issue)
    suspects: list[Suspect] = []
    if report is None or tests.test:
        from epic.repair.validators import open_runner

        with open_runner(project, tests, trusted=True) as runner:
            log.info("Running `%s` on a copy of %s", tests.command, project.resolve())
            suspects = _by_tests(runner.root, runner.baseline(), tests.command, alone=report is None)
    elif given(context):
        raise InputError("With --issue alone no test runs. Add --test CMD, or drop the options for tests.")
    places: Sequence[Suspect | RankedPlace] = suspects[:top]
    files: Sequence[str] = list(dict.fromkeys(suspect.path for suspect in suspects))[:top]
    if report is not None:
        ranking = _by_report(project, report, suspects, top)
        files, places = ranking.files, ranking.functions
    if as_json:
        print(json.dumps({"files": files, "functions": [asdict(place) for place in places]}, indent=2))
    elif places:
        if report is not None:
            print("Files", *(f"{n:>2}. {path}" for n, path in enumerate(files, 1)), "", "Functions", sep="\n")
        print(_listing(expanded(project), places))


def _by_report(project: Path, report: str, suspects: Sequence["Suspect"], top: int) -> "Ranking":
    from epic.source.index.project import Index
    from epic.source.index.ranking import rank

    index = Index.open(project)
    if index.tests.all() and not suspects:
        raise InputError(f"{project} has no source files other than tests. Give the project's top folder.")
    ranking = rank(index, report, top=top, covered=suspects)
    if not ranking.files:
        log.warning(
            "Nothing in the report matches the code. Add the error's text, or a name from the project."
        )
    return ranking


def _by_tests(root: Path, baseline: "Baseline", command: str, *, alone: bool) -> list["Suspect"]:
    from epic.repair import locating

    if not baseline.failures and not alone:
        log.warning("`%s` has no test that always fails, so the report alone decides the ranking.", command)
        return []
    _report(baseline, command)
    suspects = locating.locate(root, baseline)
    if not suspects:
        advice = "If you know where the fault is, give it to `epic repair` as --at FILE:LINES."
        log.warning(
            "The failures lead to no code outside the tests. %s",
            advice if alone else "The report alone decides the ranking.",
        )
    return suspects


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


def _listing(root: Path, suspects: Sequence["Suspect | RankedPlace"]) -> str:
    from epic.source.textfile import TextFile

    rows = []
    for rank, suspect in enumerate(suspects, 1):
        place = f"{suspect.path}:{suspect.first}-{suspect.last}"
        rows.append(f"{rank:>2}. {suspect.name}  {place}  score {suspect.score:.2f}")
        lines = TextFile.of((root / suspect.path).read_bytes()).lines
        rows += [f"{n:>9}  {lines[n - 1].strip()[:_WIDEST]}" for n in suspect.lines[:_LINES_SHOWN]]
    return "\n".join(rows)
