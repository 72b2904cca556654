"""`epic repair`: turn failing tests into a patch that passes them."""

from contextlib import closing
from typing import Annotated

import typer

from epic.cli import options
from epic.cli.options import option


def repair(
    command: typer.Context,
    source: Annotated[
        str,
        typer.Argument(
            metavar="PROJECT|BUGS",
            help="A project's folder, a file from `epic bugs`, humanevalfix or a file in its format, "
            "or a QuixBugs checkout.",
        ),
    ],
    out: options.Out = None,
    test: options.TestCommand = None,
    at: Annotated[
        str | None, option("Where the fault is. [default: found by coverage]", "FILE:LINES")
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Write the best patch into the project.")] = False,
    strategy: Annotated[str | None, option("How to search. [default: cigar]", "cigar|chatrepair")] = None,
    mode: Annotated[
        str | None,
        option("What is rewritten. auto: lines, then the function. [default: auto]", "auto|infill|function"),
    ] = None,
    rounds: Annotated[
        int | None, option("CigaR's fresh starts, and the most places. [default: 12]", "N")
    ] = None,
    patches: Annotated[int | None, option("Stop at this many plausible patches. 1 is cheapest.", "N")] = None,
    templates: Annotated[str | None, option("The prompts and their settings.", "FILE.toml")] = None,
    show_prompt: Annotated[
        bool, typer.Option("--show-prompt", help="Print the first prompt, and call nothing.")
    ] = False,
    allow_network: options.AllowNetwork = None,
    allow_path: options.AllowPath = None,
    test_timeout: options.TestTimeout = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    context: options.Context = None,
    max_tokens: Annotated[int | None, option("For each reply. [default: by the code's length]", "N")] = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    allowance: Annotated[
        int | None, option("Tokens for each bug, cache hits included. [default: 30000]", "N")
    ] = None,
    budget_tokens: options.BudgetTokens = None,
    budget_usd: options.BudgetUsd = None,
    price_input: options.PriceInput = None,
    price_output: options.PriceOutput = None,
    dry_run: options.DryRun = False,
    location: Annotated[
        str | None, option("Whether a benchmark tells the faulty lines. [default: given]", "given|hidden")
    ] = None,
    task: options.Task = None,
    every: options.Every = None,
    limit: options.Limit = None,
    cache: options.Cache = None,
    config: options.Config = None,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Find a patch that makes failing tests pass."""
    from epic.cli import closing_table, repair_table
    from epic.cli.progress import Progress
    from epic.models.factory import open_model
    from epic.repair import costs, job
    from epic.repair.plan import prepare
    from epic.repair.settings import RepairSettings

    settings = RepairSettings.parse(*options.with_config(command, "source", "apply", "show_prompt"))
    if dry_run or show_prompt:
        with (
            prepare(source, settings) as (plan, bench),
            closing(open_model(settings.model, settings.base_url, settings.context)) as unused,
        ):
            if show_prompt:
                site, request = costs.first_request(plan, bench, unused, plan.ids[0])
                repair_table.show_prompt(str(site), request, unused.count(request), as_json=as_json)
            else:
                closing_table.show_estimate(costs.estimate(plan, bench, unused), as_json=as_json)
        return
    with closing(Progress(verbose=verbose)) as progress:
        ended = job.start(source, out, settings, progress, apply=apply)
    raise typer.Exit(closing_table.show_run(ended, as_json=as_json))
