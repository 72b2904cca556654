"""`epic solve`: evolve prompts until the code passes."""

from typing import Annotated

import typer

from epic.cli import options
from epic.cli.running import run_job
from epic.cli.settings import with_settings

_SOURCE = options.argument(
    "TASKS",
    "examples, humaneval, humaneval+, mbpp, mbpp-full, mbpp+, a file of tasks, or a .py file of stubs.",
)


@with_settings("epic.solve.job:SolveJob")
def solve(
    context: typer.Context,
    tasks: Annotated[str, _SOURCE],
    out: options.Out = None,
    dry_run: options.DryRun = False,
    config: options.Config = None,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Evolve each task's prompt until its code passes."""
    run_job(context, tasks)
