"""`epic resume`: continue a run that stopped."""

from contextlib import closing
from typing import Annotated

import typer

from epic.cli import options


def resume(
    command: typer.Context,
    run: options.RunFolder,
    budget_tokens: options.BudgetTokens = None,
    budget_usd: options.BudgetUsd = None,
    price_input: options.PriceInput = None,
    price_output: options.PriceOutput = None,
    base_url: options.BaseUrl = None,
    workers: options.Workers = None,
    cache: options.Cache = None,
    scheduler: Annotated[
        str | None, options.option("For a study: a Dask scheduler, or '' for this machine.", "ADDRESS")
    ] = None,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Continue a run that stopped. Options left out stay as they were."""
    from epic import jobs
    from epic.cli import closing_table
    from epic.cli.progress import Progress

    with closing(Progress(verbose=verbose)) as progress:
        ended = jobs.resume(run, options.given(command, "run", "verbose", "as_json"), progress)
    raise typer.Exit(closing_table.show_run(ended, as_json=as_json))
