"""`--allow-unconfined`, for the commands that run model-written code."""

import os
from functools import cache
from typing import Annotated, Any

import typer
from typer.core import TyperCommand
from typer.main import get_command

_COMMANDS = ("solve", "select", "repair", "tune", "grade", "sweep", "resume", "replay")
_HELP = "Run model-written code even where the sandbox cannot keep it from your files or the network."


def command_class(name: str, base: type[TyperCommand]) -> type[TyperCommand]:
    """Return `base`, extended by the option if the command of this name runs such code."""

    def get_params(self: TyperCommand, ctx: Any) -> list[Any]:
        *own, help_option = base.get_params(self, ctx)
        return [*own, _option(), help_option]

    return type("Command", (base,), {"get_params": get_params}) if name in _COMMANDS else base


@cache
def _option() -> Any:
    """Typer makes options only from a function's parameters. This one takes effect through its callback."""
    declared = typer.Option("--allow-unconfined", help=_HELP, callback=_accept, expose_value=False)

    def holder(wanted: Annotated[bool, declared] = False) -> None: ...

    app = typer.Typer(add_completion=False, rich_markup_mode=None)
    app.command()(holder)
    return get_command(app).params[0]


def _accept(wanted: bool) -> None:
    if wanted:
        from epic.sandbox.exposure import ACCEPTING_VARIABLE

        os.environ[ACCEPTING_VARIABLE] = "1"
