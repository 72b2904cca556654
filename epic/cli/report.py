"""`epic report`: one HTML page for a run, a study, or several runs."""

from pathlib import Path
from typing import Annotated

import typer

from epic.cli.options import option


def report(
    runs: Annotated[list[Path], typer.Argument(metavar="RUN...", help="Folders of runs or studies.")],
    out: Annotated[
        Path | None, option("[default: RUN/report.html, or ./report.html for several runs]", "FILE.html")
    ] = None,
    export: Annotated[
        Path | None,
        option("Also write tables as CSV, Markdown and LaTeX, and figures as SVG and PDF.", "FOLDER"),
    ] = None,
) -> None:
    """Write an offline HTML page for a run, or for several side by side."""
    from epic.report.writing import write_report

    typer.echo(write_report(runs, out, export=export))
