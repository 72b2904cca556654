"""`epic eval`: score prompts on labelled data, with no search."""

from typing import Annotated

import typer

from epic.cli import options
from epic.cli.running import run_job
from epic.cli.settings import with_settings

_PROMPTS = options.argument(
    "PROMPT...",
    "Prompts as text or JSON messages, or a tuning's folder or saved prompt. The first is the baseline.",
)


@with_settings("epic.tune.evaluation.job:EvalJob")
def eval(
    context: typer.Context,
    prompts: Annotated[list[str], _PROMPTS],
    out: options.Out = None,
    dry_run: options.DryRun = False,
    config: options.Config = None,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Score prompts on your rows, on one model or several."""
    run_job(context, prompts[0], more={"prompts": prompts})
