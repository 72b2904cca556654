"""`epic repair`: turn failing tests, or a bug report, into a patch."""

from typing import Annotated

import typer

from epic.cli import options
from epic.cli.running import invocation_of, run_job
from epic.cli.settings import with_settings

_SOURCE = options.argument(
    "PROJECT|BUGS",
    "A project's folder, a file from `epic bugs`, SWE-bench instances, humanevalfix or a file in its format, "
    "a QuixBugs checkout, or a project's folder in BugsInPy or Defects4J.",
)


@with_settings("epic.repair.job:RepairJob")
def repair(
    context: typer.Context,
    source: Annotated[str, _SOURCE] = ".",
    out: options.Out = None,
    apply: Annotated[bool, typer.Option("--apply", help="Write the best patch into the project.")] = False,
    if_failing: Annotated[
        bool, typer.Option("--if-failing", help="If the tests pass, call nothing and exit with 0.")
    ] = False,
    show_prompt: Annotated[
        bool, typer.Option("--show-prompt", help="Print the first prompt, and call nothing.")
    ] = False,
    dry_run: options.DryRun = False,
    config: options.Config = None,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Find a patch that makes failing tests pass, or that fixes a reported bug."""
    from epic.repair.validators import NothingToRepair

    try:
        if show_prompt:
            _show_prompt(context, source, as_json=as_json)
        else:
            run_job(context, source, apply=apply)
    except NothingToRepair:
        if not if_failing:
            raise
        typer.echo('{"stop_reason": "tests pass"}' if as_json else "The tests pass. Nothing was called.")


def _show_prompt(context: typer.Context, source: str, *, as_json: bool) -> None:
    from epic.cli import repair_table
    from epic.repair.job import RepairJob
    from epic.repair.patch_job import PatchJob
    from epic.runs import runner

    with runner.opened(RepairJob, invocation_of(context, source), live=False) as job:
        assert isinstance(job, PatchJob)
        site, request = job.first_request(job.items()[0])
        repair_table.show_prompt(site, request, job.model.count(request), as_json=as_json)
