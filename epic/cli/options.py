"""The options that are no settings, and that several commands share."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


def argument(metavar: str, text: str) -> Any:
    return typer.Argument(metavar=metavar, help=text)


RunFolder = Annotated[Path, argument("RUN", "A run's folder.")]
Out = Annotated[Path | None, option("The run's folder. [default: one under runs/]", "RUN")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Estimate the cost, and call nothing.")]
Config = Annotated[Path | None, option("Settings in TOML. Options override them.", "FILE.toml")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Show every prompt or patch as it is scored.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]
