"""Writes the manual's page of options from the settings: `python -m epic.cli.manual > docs/options.md`."""

from collections import Counter
from collections.abc import Iterable
from typing import Any

import typer
from typer.main import get_command

from epic.cli.main import app

_JOBS = ("solve", "repair", "tune", "sweep")
_OPENING = """# Options

This page lists every option, as `epic COMMAND --help` does. It is generated from the code, by
`python -m epic.cli.manual`. In a `--config` file, a study, `[tool.epic]` or Python, write `--max-tokens 200`
as `max_tokens = 200`.
"""
Row = tuple[str, str]


def options_page() -> str:
    group: Any = get_command(app)
    rows = {name: _rows(command) for name, command in group.commands.items()}
    counts = Counter(row for job in _JOBS for row in rows[job])
    shared = [row for row, count in counts.items() if count >= len(_JOBS) - 1]
    sections = [_OPENING, _section("Shared by solve, repair, tune and sweep", "", shared)]
    for name, command in group.commands.items():
        own = [row for row in rows[name] if name not in _JOBS or row not in shared]
        sections.append(_section(f"epic {name}", command.help, own))
    return "\n".join(sections)


def _rows(command: Any) -> list[Row]:
    context = typer.Context(command)
    return [one.get_help_record(context) for one in command.get_params(context) if one.name != "help"]


def _section(title: str, purpose: str, rows: Iterable[Row]) -> str:
    table = "".join("| `{}` | {} |\n".format(*(cell.replace("|", "\\|") for cell in row)) for row in rows)
    return "\n\n".join(filter(None, (f"## {title}", purpose, f"| Option | Meaning |\n|---|---|\n{table}")))


if __name__ == "__main__":
    print(options_page(), end="")
