"""`epic repair`: turn failing tests, or a bug report, into a patch."""

from contextlib import ExitStack, closing
from typing import TYPE_CHECKING, Annotated, Any

import typer

from epic.cli import issue_options, options
from epic.cli.options import option

if TYPE_CHECKING:
    from epic.repair.settings import RepairSettings


def repair(
    command: typer.Context,
    source: Annotated[
        str,
        typer.Argument(
            metavar="PROJECT|BUGS",
            help="A project's folder, a file from `epic bugs`, SWE-bench instances, humanevalfix or a file "
            "in its format, or a QuixBugs checkout.",
        ),
    ],
    out: options.Out = None,
    test: options.TestCommand = None,
    at: Annotated[
        str | None, option("Where the fault is. [default: found by coverage]", "FILE:LINES")
    ] = None,
    apply: Annotated[bool, typer.Option("--apply", help="Write the best patch into the project.")] = False,
    strategy: Annotated[
        str | None,
        option(
            "cigar or chatrepair; for a report, patchpilot, tot or io. [default: cigar, or patchpilot]",
            "NAME",
        ),
    ] = None,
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
        int | None,
        option("Tokens for each bug, cache hits included. [default: 30000; for a report, 200000]", "N"),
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
    issue: issue_options.Issue = None,
    script: issue_options.Script = None,
    clones: issue_options.Clones = None,
    verify: issue_options.Verify = None,
    reproduction: issue_options.Reproduction = None,
    reproduction_tries: issue_options.Tries = None,
    least_files: issue_options.LeastFiles = None,
    judge: issue_options.Judge = None,
    localization: issue_options.Localization = None,
    files: issue_options.Files = None,
    functions: issue_options.Functions = None,
    context_lines: issue_options.ContextLines = None,
    votes: issue_options.Votes = None,
    candidates: issue_options.Candidates = None,
    temperature: issue_options.Temperature = None,
    validation: issue_options.Validation = None,
    planning: issue_options.Planning = None,
    plan_prompts: issue_options.PlanPrompts = None,
    steps: issue_options.Steps = None,
    batch_size: issue_options.BatchSize = None,
    refinement: issue_options.Refinement = None,
    preset: issue_options.Preset = None,
    plans: issue_options.Plans = None,
    depth: issue_options.Depth = None,
    breadth: issue_options.Breadth = None,
    show_code: issue_options.ShowCode = None,
    edits: issue_options.Edits = None,
    cache: options.Cache = None,
    config: options.Config = None,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Find a patch that makes failing tests pass, or that fixes a reported bug."""
    from epic.cli import closing_table
    from epic.cli.progress import Progress
    from epic.repair import job
    from epic.repair.settings import RepairSettings

    settings = RepairSettings.parse(*options.with_config(command, "source", "apply", "show_prompt"))
    if dry_run or show_prompt:
        return _preview(source, settings, show_prompt, as_json)
    with closing(Progress(verbose=verbose)) as progress:
        ended = job.start(source, out, settings, progress, apply=apply)
    raise typer.Exit(closing_table.show_run(ended, as_json=as_json))


def _preview(source: str, settings: "RepairSettings", show_prompt: bool, as_json: bool) -> None:
    from epic.cli import closing_table, repair_table
    from epic.core.errors import InputError, TaskError
    from epic.models.factory import open_model
    from epic.repair import costs, plan
    from epic.repair.issues import costs as issue_costs
    from epic.repair.issues import sources

    with ExitStack() as stack:
        prepared: Any = stack.enter_context(
            sources.prepare(source, settings) if settings.from_report else plan.prepare(source, settings)
        )
        (work, validator), own = prepared, issue_costs if settings.from_report else costs
        model = stack.enter_context(closing(open_model(settings.model, settings.base_url, settings.context)))
        try:
            if not show_prompt:
                return closing_table.show_estimate(own.estimate(work, validator, model), as_json=as_json)
            site, request = own.first_request(work, validator, model, work.ids[0])
        except TaskError as error:
            raise InputError(str(error)) from None
        repair_table.show_prompt(str(site), request, model.count(request), as_json=as_json)
