"""`epic resume`: continue a run that stopped."""

from contextlib import closing

import typer

from epic.cli import options
from epic.cli.settings import given, with_settings


@with_settings(
    "epic.experiments.sweep.job:SweepJob", "epic.repair.settings:ProjectSettings", only_adjustable=True
)
def resume(
    context: typer.Context,
    run: options.RunFolder,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Continue a run that stopped. Options left out stay as they were."""
    from epic.cli import closing_table
    from epic.cli.progress import Progress
    from epic.runs import runner

    with closing(Progress(verbose=verbose)) as progress:
        ended = runner.resume(run, given(context), progress)
    raise typer.Exit(closing_table.show_run(ended, as_json=as_json))
