"""The `epic` command. Command modules import their jobs lazily, so that `--help` is quick."""

import atexit
import gc
import io
import logging
import signal
import sys
from importlib import import_module
from typing import Annotated

import typer
from typer.core import TyperCommand

import epic
from epic.cli.unconfined import command_class
from epic.core.errors import EpicError, Paused, out_of_memory
from epic.core.notices import log

COMMANDS = (
    "solve",
    "select",
    "repair",
    "tune",
    "eval",
    "locate",
    "bugs",
    "grade",
    "sweep",
    "resume",
    "replay",
    "report",
    "mutate",
    "samples",
    "doctor",
)

app = typer.Typer(
    help="Evolve prompts so that a language model writes code for fewer tokens.",
    no_args_is_help=True,
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
)


def _print_version(wanted: bool) -> None:
    if wanted:
        print(f"epic {epic.__version__}")
        raise typer.Exit


@app.callback()
def _options(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the release.")
    ] = False,
) -> None:
    pass


for _name in COMMANDS:
    _command = getattr(import_module(f"epic.cli.{_name}"), _name)
    app.command(cls=command_class(_name, getattr(_command, "cls", TyperCommand)))(_command)


class _Formatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return ("warning: " if record.levelno >= logging.WARNING else "") + record.getMessage()


def main() -> None:
    gc.set_threshold(50_000)  # At the default, collecting takes a tenth of the time to start.
    atexit.register(gc.freeze)  # Or the interpreter spends most of a second on collecting as it ends.
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # A task's name may not fit the locale.
    handler = logging.StreamHandler()
    handler.setFormatter(_Formatter())
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    # A scheduler's request to stop, or a closed terminal, is as orderly as Ctrl-C. nohup ignores the latter.
    for stop in (signal.SIGTERM, signal.SIGHUP):
        if signal.getsignal(stop) != signal.SIG_IGN:
            signal.signal(stop, signal.default_int_handler)
    try:
        app(prog_name="epic")
    except Exception as raised:
        if not (error := raised if isinstance(raised, EpicError) else out_of_memory(raised)):
            raise
        print(f"epic: {error}", file=sys.stderr)
        sys.exit((130 if error.reason == "interrupted" else 3) if isinstance(error, Paused) else 2)
