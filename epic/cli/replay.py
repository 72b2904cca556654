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

    ended = runner.replay(run, out)
    closing_table.show_run(ended, as_json=as_json)
    if ended.checked:
        typer.echo("The replay matches the record for every task. No model was called.", err=True)
    else:
        typer.echo(
            "The files were restored from the record, but the results were not checked: another release's "
            "search made some or all of them. Only a release that made a whole run can check it.",
            err=True,
        )
