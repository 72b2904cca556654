"""What the commands that make runs have in common."""

from collections.abc import Mapping
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING, Any

import typer

from epic.cli.settings import SettingsCommand, given

if TYPE_CHECKING:
    from epic.repair.settings import ProjectSettings
    from epic.runs.invocation import Invocation


def invocation_of(context: typer.Context, source: str) -> "Invocation":
    """What the command line asks for, with the settings of its `--config` and of the project."""
    from epic.datasets.files import read_toml
    from epic.runs.config import with_files_beside
    from epic.runs.invocation import Invocation
    from epic.runs.project_settings import with_project_settings

    assert isinstance(context.command, SettingsCommand)
    typed, config, out = given(context), context.params["config"], context.params["out"]
    written = (
        with_files_beside(read_toml(config), Path(config).parent, context.command.kinds) if config else {}
    )
    origins = dict.fromkeys(written.keys() - typed.keys(), str(config))
    invocation = Invocation(source, written | typed, out and Path(out), origins)
    return with_project_settings(invocation, str(context.command.name), context.command.kinds)


def test_settings(context: typer.Context, project: Path) -> "ProjectSettings":
    """How to run the project's tests, for a command that makes no run."""
    from epic.repair.settings import ProjectSettings
    from epic.runs.invocation import Invocation
    from epic.runs.project_settings import with_project_settings

    found = with_project_settings(Invocation(str(project), given(context)), "", [ProjectSettings])
    return ProjectSettings.parse(found.values, found.origins)


def run_job(
    context: typer.Context, source: str, *, apply: bool = False, more: Mapping[str, Any] | None = None
) -> None:
    """Run or estimate the job that the command is named for, by its `--dry-run`, `--verbose` and `--json`.

    `more` has settings that come from the command's arguments, and from no option.
    """
    from epic.cli import closing_table
    from epic.cli.progress import Progress
    from epic.runs import runner
    from epic.runs.job import job_named

    job, as_json = job_named(str(context.command.name)), context.params["as_json"]
    invocation = invocation_of(context, source)
    invocation = replace(invocation, values={**invocation.values, **(more or {})}, apply=apply)
    if context.params["dry_run"]:
        return closing_table.show_estimate(runner.estimate(job, invocation), as_json=as_json)
    with closing(Progress(verbose=context.params["verbose"])) as progress:
        ended = runner.start(job, invocation, progress)
    raise typer.Exit(closing_table.show_run(ended, as_json=as_json))
