"""`epic sweep`: run a job at many settings and seeds, and compare them."""

from contextlib import closing
from typing import Annotated

import typer

from epic.cli import options
from epic.cli.options import option


def sweep(
    command: typer.Context,
    study: Annotated[
        str,
        typer.Argument(
            metavar="STUDY",
            help="A TOML file, or table3, table3-mbpp, table4, table5, reboots, multiplication, "
            "token-weight or ablation.",
        ),
    ],
    out: options.Out = None,
    tasks: Annotated[str | None, option("Other tasks or bugs than the study's.", "TASKS")] = None,
    seed: Annotated[list[int] | None, option("Only this seed. May be repeated.", "N")] = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    context: options.Context = None,
    workers: options.Workers = None,
    scheduler: Annotated[
        str | None, option("Make the calls and run the tests on this Dask scheduler's workers.", "ADDRESS")
    ] = None,
    allowance: Annotated[int | None, option("Tokens for each search, cache hits included.", "N")] = None,
    budget_tokens: options.BudgetTokens = None,
    budget_usd: options.BudgetUsd = None,
    price_input: options.PriceInput = None,
    price_output: options.PriceOutput = None,
    dry_run: options.DryRun = False,
    task: options.Task = None,
    split: options.Split = None,
    every: options.Every = None,
    limit: options.Limit = None,
    cache: options.Cache = None,
    config: options.Config = None,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Run a job at many settings and seeds, and compare them. Options override the study's [base]."""
    from epic.cli import closing_table, sweep_table
    from epic.cli.progress import Progress
    from epic.experiments.sweep import job
    from epic.experiments.sweep.study import Study

    chosen = Study.read(study).overridden(options.with_config(command, "study", "scheduler")[0])
    if dry_run:
        sweep_table.show_estimate(job.estimate(chosen), as_json=as_json)
        return
    with closing(Progress(verbose=verbose)) as progress:
        ended = job.start(chosen, out, progress, scheduler)
    raise typer.Exit(closing_table.show_run(ended, as_json=as_json))
