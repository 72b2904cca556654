"""`epic samples`: copy the files that the README and the tutorials use."""

import shutil
from importlib import resources
from pathlib import Path
from typing import Annotated

import typer

from epic.core.errors import InputError


def samples(
    folder: Annotated[Path, typer.Argument(metavar="FOLDER", help="A new folder.")] = Path("samples"),
) -> None:
    """Copy a small prompt, its data and a project with a bug, to try EPiC on."""
    bundled = str(resources.files("epic.datasets").joinpath("data/samples"))
    try:
        shutil.copytree(bundled, folder, ignore=shutil.ignore_patterns("__pycache__"))
    except OSError as error:
        raise InputError(f"Cannot make {folder}: {error.strerror}. Name another folder.") from None
    typer.echo(f"{folder} now holds {', '.join(sorted(path.name for path in folder.iterdir()))}")
