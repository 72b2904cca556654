"""`epic solve`: evolve prompts until the code passes."""

from contextlib import closing
from pathlib import Path
from typing import Annotated

import typer

from epic.cli import options
from epic.cli.options import option


def solve(
    command: typer.Context,
    tasks: Annotated[
        str,
        typer.Argument(
            metavar="TASKS",
            help="examples, humaneval, humaneval+, mbpp, mbpp-full, mbpp+, a file of tasks, "
            "or a .py file of stubs.",
        ),
    ],
    out: Annotated[Path | None, option("The run's folder. [default: one under runs/]", "RUN")] = None,
    method: Annotated[str | None, option("How to search. [default: epic]", "epic|direct|retry")] = None,
    preset: Annotated[str | None, option("The method as published.", "paper")] = None,
    tests: Annotated[
        str | None,
        option(
            "The tests that guide the search. auto: examples, or else generated. [default: auto]",
            "auto|generated|examples|FILE",
        ),
    ] = None,
    model: options.Model = None,
    base_url: options.BaseUrl = None,
    context: Annotated[int | None, option("The endpoint's context size, if it does not tell.", "N")] = None,
    max_tokens: Annotated[
        int | None, option("For each reply. [default: 256 embedded, else 1024]", "N")
    ] = None,
    seed: Annotated[int | None, option("[default: 0]", "N")] = None,
    workers: options.Workers = None,
    allowance: Annotated[int | None, option("Tokens for each task, cache hits included.", "N")] = None,
    budget_tokens: options.BudgetTokens = None,
    budget_usd: options.BudgetUsd = None,
    price_input: options.PriceInput = None,
    price_output: options.PriceOutput = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Estimate the cost, and call nothing.")] = False,
    task: Annotated[list[str] | None, option("Only this task. May be repeated.", "ID")] = None,
    split: Annotated[str | None, option("Only this split of MBPP, such as test.", "NAME")] = None,
    every: Annotated[int | None, option("Only every Nth task. [default: 1]", "N")] = None,
    limit: Annotated[int | None, option("Only the first N tasks.", "N")] = None,
    population_size: Annotated[int | None, option("Prompts in a generation. [default: 5]", "N")] = None,
    generations: Annotated[int | None, option("The most, after the original. [default: 3]", "N")] = None,
    patience: Annotated[int | None, option("Mutated generations with no gain. [default: 2]", "N")] = None,
    elite: Annotated[str | None, option("The prompt carried over. [default: best]", "best|roulette")] = None,
    mutator: Annotated[str | None, option("What mutates. [default: words]", "words|model")] = None,
    mutation_probability: Annotated[float | None, option("For each word. [default: 0.4]", "P")] = None,
    word_choice: Annotated[str | None, option("Which synonyms. [default: top]", "top|threshold|best")] = None,
    top_n: Annotated[int | None, option("For top. [default: 10]", "N")] = None,
    similarity_threshold: Annotated[float | None, option("For threshold. [default: 0.7]", "S")] = None,
    vectors: Annotated[
        str | None, option("minilm, a gensim name, or a file. [default: minilm]", "NAME")
    ] = None,
    cache: options.Cache = None,
    config: Annotated[Path | None, option("Settings in TOML. Options override them.", "FILE.toml")] = None,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Evolve each task's prompt until its code passes."""
    from epic.cli import closing_table
    from epic.cli.progress import Progress
    from epic.datasets.files import read_toml
    from epic.models.factory import open_model
    from epic.solve import costs, job
    from epic.solve.plan import Plan
    from epic.solve.settings import SolveSettings

    typed = options.given(command, "tasks", "out", "dry_run", "config", "verbose", "as_json")
    written = read_toml(config) if config else {}
    settings = SolveSettings.parse(written | typed, dict.fromkeys(written.keys() - typed.keys(), str(config)))
    if dry_run:
        plan = Plan.read(tasks, settings)
        with closing(open_model(settings.model, settings.base_url, settings.context)) as unused:
            closing_table.show_estimate(costs.estimate(plan, unused), as_json=as_json)
        return
    with closing(Progress(verbose=verbose)) as progress:
        ended = job.start(tasks, out, settings, progress)
    closing_table.show_run(ended, as_json=as_json)
