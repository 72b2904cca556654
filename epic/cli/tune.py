"""`epic tune`: evolve one template for a codebase's bugs, or for a set of tasks."""

from typing import Annotated

import typer

from epic.cli import options
from epic.cli.running import run_job
from epic.cli.settings import with_settings

_SOURCE = options.argument(
    "PROJECT|BUGS|TASKS",
    "A project's folder; bugs, as for `epic repair`; or tasks with tests, as for `epic solve`.",
)


@with_settings("epic.tune.job:TuneJob")
def tune(
    context: typer.Context,
    source: Annotated[str, _SOURCE],
    out: options.Out = None,
    dry_run: options.DryRun = False,
    config: options.Config = None,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Evolve templates that fix more for fewer tokens."""
    run_job(context, source)
