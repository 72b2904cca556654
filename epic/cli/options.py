"""Options that several commands share. Each defaults to None, so that a config file can speak."""

from pathlib import Path
from typing import Annotated, Any

import typer


def option(text: str, metavar: str | None = None) -> Any:
    return typer.Option(help=text, metavar=metavar, show_default=False)


RunFolder = Annotated[Path, typer.Argument(metavar="RUN", help="A run's folder.")]
Model = Annotated[
    str | None,
    option(
        "local:NAME_OR_PATH runs on this machine; any other name is an endpoint's model. "
        "[default: local:HuggingFaceTB/SmolLM2-360M-Instruct]",
        "NAME",
    ),
]
BaseUrl = Annotated[
    str | None, option("An OpenAI-compatible endpoint. [default: OPENAI_BASE_URL, or OpenAI]", "URL")
]
Workers = Annotated[int | None, option("Tasks at once. Results do not depend on it. [default: 16]", "N")]
BudgetTokens = Annotated[int | None, option("Pause before the whole run's bill passes this.", "N")]
BudgetUsd = Annotated[float | None, option("The same, in US dollars.", "USD")]
PriceInput = Annotated[float | None, option("Dollars a million prompt tokens. [default: list price]", "USD")]
PriceOutput = Annotated[float | None, option("Dollars a million output tokens.", "USD")]
Cache = Annotated[
    bool | None,
    typer.Option(
        "--cache/--no-cache", help="Share replies with other runs. [default: on]", show_default=False
    ),
]
Out = Annotated[Path | None, option("The run's folder. [default: one under runs/]", "RUN")]
Context = Annotated[int | None, option("The endpoint's context size, if it does not tell.", "N")]
Seed = Annotated[int | None, option("[default: 0]", "N")]
DryRun = Annotated[bool, typer.Option("--dry-run", help="Estimate the cost, and call nothing.")]
Task = Annotated[list[str] | None, option("Only this task. May be repeated.", "ID")]
Split = Annotated[str | None, option("Only this split of MBPP, such as test.", "NAME")]
Every = Annotated[int | None, option("Only every Nth task.", "N")]
Limit = Annotated[int | None, option("Only the first N tasks.", "N")]
TestCommand = Annotated[str | None, option("The project's test command. [default: pytest -q]", "CMD")]
AllowNetwork = Annotated[
    bool | None, typer.Option("--allow-network", help="Let the tests use the network.", show_default=False)
]
AllowPath = Annotated[list[str] | None, option("Let the tests use this path. May be repeated.", "P")]
TestTimeout = Annotated[
    float | None, option("Seconds for each test; for the whole command if it is not Python.", "S")
]
Config = Annotated[Path | None, option("Settings in TOML. Options override them.", "FILE.toml")]
Verbose = Annotated[bool, typer.Option("--verbose", "-v", help="Show every prompt or patch as it is scored.")]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def given(context: typer.Context, *others: str) -> dict[str, Any]:
    """The settings named on the command line. `others` are the parameters that are no settings."""
    return {
        k: v for k, v in context.params.items() if k not in others and v is not None and v not in ((), [])
    }


def with_config(context: typer.Context, *others: str) -> tuple[dict[str, Any], dict[str, str]]:
    """A job's settings from the command line and `--config`, and the file's name for those it gave."""
    from epic.datasets.files import read_toml
    from epic.runs.config import with_files_beside

    typed = given(context, "out", "dry_run", "config", "verbose", "as_json", *others)
    config = context.params["config"]
    written = with_files_beside(read_toml(config), Path(config).parent) if config else {}
    return written | typed, dict.fromkeys(written.keys() - typed.keys(), str(config))
