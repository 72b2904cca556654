"""`epic tune`: evolve one template for a codebase's bugs, or for a set of tasks."""

from contextlib import closing
from typing import Annotated

import typer

from epic.cli import options
from epic.cli.options import option


def tune(
    command: typer.Context,
    source: Annotated[
        str,
        typer.Argument(
            metavar="PROJECT|BUGS|TASKS",
            help="A project's folder; bugs, as for `epic repair`; or tasks with tests, as for `epic solve`.",
        ),
    ],
    out: options.Out = None,
    test: options.TestCommand = None,
    limit: Annotated[
        int | None, option("Bugs or tasks in all. [default: 200 for a project, else all]", "N")
    ] = None,
    token_weight: Annotated[
        float | None, option("0: only fixes count. 1: fixes per token. [default: 0.33]", "W")
    ] = None,
    selection: Annotated[
        str | None, option("By fitness, or along the Pareto front. [default: weighted]", "weighted|nsga2")
    ] = None,
    population_size: Annotated[int | None, option("Templates in a generation. [default: 8]", "N")] = None,
    generations: Annotated[
        int | None, option("The most, after the default template. [default: 5]", "N")
    ] = None,
    mutation_probability: Annotated[float | None, option("For each word. [default: 0.4]", "P")] = None,
    templates: Annotated[
        str | None, option("Start from these, and not the bundled ones.", "FILE.toml")
    ] = None,
    strategy: Annotated[
        str | None, option("Whose prompts to tune, for bugs. [default: cigar]", "cigar|patchpilot|tot")
    ] = None,
    calls: Annotated[
        int | None, option("For each bug. 1 tunes the first prompt alone. [default: 2]", "N")
    ] = None,
    mode: Annotated[
        str | None, option("What a repair rewrites. [default: infill]", "infill|function")
    ] = None,
    allow_network: options.AllowNetwork = None,
    allow_path: options.AllowPath = None,
    test_timeout: options.TestTimeout = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    context: options.Context = None,
    max_tokens: Annotated[int | None, option("For each reply. [default: as in the tuned job]", "N")] = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    allowance: Annotated[
        int | None, option("Tokens for the search and validation, cache hits included.", "N")
    ] = None,
    budget_tokens: options.BudgetTokens = None,
    budget_usd: options.BudgetUsd = None,
    price_input: options.PriceInput = None,
    price_output: options.PriceOutput = None,
    dry_run: options.DryRun = False,
    task: options.Task = None,
    every: options.Every = None,
    cache: options.Cache = None,
    config: options.Config = None,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Evolve templates that fix more for fewer tokens."""
    from epic.cli import closing_table
    from epic.cli.progress import Progress
    from epic.models.factory import open_model
    from epic.tune import costs, job
    from epic.tune.plan import TunePlan
    from epic.tune.settings import TuneSettings
    from epic.tune.sources import with_bugs

    settings = TuneSettings.parse(*options.with_config(command, "source"))
    if dry_run:
        source, _ = with_bugs(source, out, settings)
        with closing(open_model(settings.model, settings.base_url, settings.context)) as unused:
            closing_table.show_estimate(
                costs.estimate(TunePlan.read(source, settings), unused), as_json=as_json
            )
        return
    with closing(Progress(verbose=verbose)) as progress:
        ended = job.start(source, out, settings, progress)
    closing_table.show_run(ended, as_json=as_json)
