"""`epic tune`: evolve one prompt for labelled data, a codebase's bugs or a set of tasks."""

from typing import Annotated

import typer

from epic.cli import options
from epic.cli.running import run_job
from epic.cli.settings import with_settings

_SOURCE = options.argument(
    "PROMPT|PROJECT|BUGS|TASKS|TABLE",
    "Your prompt, as text or JSON messages, where {Column} stands for a column of --data; "
    "a project's folder; bugs, as for `epic repair`; tasks with tests, "
    "as for `epic solve`; or a recorded table.",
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
    """Evolve a prompt that solves more for fewer tokens."""
    run_job(context, source)
