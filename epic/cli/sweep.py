"""`epic sweep`: run a job at many settings and seeds, and compare them."""

from typing import Annotated

import typer

from epic.cli import options
from epic.cli.running import run_job
from epic.cli.settings import with_settings

_SOURCE = options.argument(
    "STUDY",
    "A TOML file, or table2, table3, table3-mbpp, table4, table5, reboots, multiplication, token-weight, "
    "ablation, tuner-methods or tuner-settings.",
)


@with_settings("epic.experiments.sweep.job:SweepJob")
def sweep(
    context: typer.Context,
    study: Annotated[str, _SOURCE],
    out: options.Out = None,
    dry_run: options.DryRun = False,
    config: options.Config = None,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Run a job at many settings and seeds, and compare them. Options override the study's [base]."""
    run_job(context, study)
