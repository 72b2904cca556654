"""`epic replay`: reproduce a run with no model."""

from pathlib import Path
from typing import Annotated

import typer

from epic.cli import options


def replay(
    run: options.RunFolder,
    out: Annotated[Path | None, options.option("Write the run's files to this folder.", "FOLDER")] = None,
    as_json: options.Json = False,
) -> None:
    """Reproduce a run from its folder alone, and check its results."""
    from epic.cli import closing_table
    from epic.runs import runner

    closing_table.show_run(runner.replay(run, out), as_json=as_json)
    typer.echo("The replay matches the record for every task. No model was called.", err=True)
