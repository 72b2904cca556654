"""`epic bugs`: make bugs with known fixes from a project whose tests pass, with no model."""

import json
import shlex
from pathlib import Path
from typing import Annotated, Any

import typer

from epic.cli import options
from epic.cli.running import test_settings
from epic.cli.settings import with_settings
from epic.core.notices import log


@with_settings("epic.repair.settings:ProjectSettings")
def bugs(
    context: typer.Context,
    project: Annotated[Path, typer.Argument(metavar="PROJECT", help="The project's folder.")],
    out: Annotated[Path, typer.Option(metavar="BUGS.jsonl", help="The file to write.")],
    limit: Annotated[int, typer.Option(metavar="N", min=1, help="How many bugs to make.")] = 100,
    seed: Annotated[int, typer.Option(metavar="N", help="Decides which faults are injected.")] = 0,
    as_json: options.Json = False,
) -> None:
    """Make bugs that a project's tests catch, from its history and by injection. No model is used."""
    from epic.bugs.making import make_bugs

    summary = make_bugs(project, out, test_settings(context, project), limit=limit, seed=seed, note=log.info)
    if summary["bugs"] < limit:
        log.warning("The tests catch no more than %d of the %d bugs asked for.", summary["bugs"], limit)
    print(json.dumps(summary, indent=2) if as_json else _listing(summary))


def _listing(summary: dict[str, Any]) -> str:
    kinds = ", ".join(f"{kind} {count}" for kind, count in summary["kinds"].items())
    rows = {
        "bugs": f"{summary['bugs']:,}, of {summary['tried']:,} changes tried",
        "functions": f"{summary['functions']:,}",
        "history": f"{summary['mined']:,}",
        "injected": f"{summary['injected']:,}" + (f": {kinds}" if kinds else ""),
        "next": f"epic repair {shlex.quote(summary['out'])}",
    }
    return "\n".join(f"{name:<10} {value}" for name, value in rows.items())
