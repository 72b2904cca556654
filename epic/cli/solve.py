"""`epic solve`: evolve prompts until the code passes."""

from contextlib import closing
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
    out: options.Out = None,
    method: Annotated[
        str | None, option("How to search. [default: epic]", "epic|direct|retry|reflexion")
    ] = None,
    preset: Annotated[str | None, option("The method as published.", "paper")] = None,
    tests: Annotated[
        str | None,
        option(
            "The tests that guide the search. auto: examples, or else generated. [default: auto]",
            "auto|generated|examples|FILE",
        ),
    ] = None,
    templates: Annotated[str | None, option("The prompt that asks for code.", "FILE.toml")] = None,
    model: options.Model = None,
    escalate: Annotated[str | None, option("A dearer model, for the tasks left unverified.", "NAME")] = None,
    rewriter: Annotated[str | None, option("A cheaper model, for rewriting prompts.", "NAME")] = None,
    base_url: options.BaseUrl = None,
    context: options.Context = None,
    max_tokens: Annotated[
        int | None, option("For each reply. [default: 256 embedded, else 1024]", "N")
    ] = None,
    seed: options.Seed = None,
    workers: options.Workers = None,
    allowance: Annotated[int | None, option("Tokens for each task, cache hits included.", "N")] = None,
    budget_tokens: options.BudgetTokens = None,
    budget_usd: options.BudgetUsd = None,
    price_input: options.PriceInput = None,
    price_output: options.PriceOutput = None,
    dry_run: options.DryRun = False,
    task: options.Task = None,
    split: options.Split = None,
    every: Annotated[int | None, option("Only every Nth task. [default: 1]", "N")] = None,
    limit: options.Limit = None,
    population_size: Annotated[
        int | None, option("Prompts in a generation; 5 with a preset or baseline. [default: 2]", "N")
    ] = None,
    generations: Annotated[int | None, option("The most, after the original. [default: 3]", "N")] = None,
    patience: Annotated[int | None, option("Mutated generations with no gain. [default: 2]", "N")] = None,
    samples: Annotated[int | None, option("The most in one call. [default: 16]", "N")] = None,
    temperature: Annotated[float | None, option("After the first answer. [default: 0.9]", "T")] = None,
    without: Annotated[
        list[str] | None,
        option("Leave out a part of the default. May be repeated.", "brevity|imports|agreement|trimming"),
    ] = None,
    elite: Annotated[
        str | None, option("The prompt carried over. [default: roulette]", "best|roulette")
    ] = None,
    mutator: Annotated[str | None, option("What mutates. [default: words]", "words|model")] = None,
    mutation_probability: Annotated[float | None, option("For each word. [default: 0.4]", "P")] = None,
    word_choice: Annotated[str | None, option("Which synonyms. [default: top]", "top|threshold|best")] = None,
    top_n: Annotated[int | None, option("For top. [default: 10]", "N")] = None,
    similarity_threshold: Annotated[float | None, option("For threshold. [default: 0.7]", "S")] = None,
    vectors: Annotated[
        str | None, option("minilm, a gensim name, or a file. [default: minilm]", "NAME")
    ] = None,
    cache: options.Cache = None,
    config: options.Config = None,
    verbose: options.Verbose = False,
    as_json: options.Json = False,
) -> None:
    """Evolve each task's prompt until its code passes."""
    from epic.cli import closing_table
    from epic.cli.progress import Progress
    from epic.models.factory import open_model
    from epic.solve import costs, job
    from epic.solve.plan import SolvePlan
    from epic.solve.settings import SolveSettings

    settings = SolveSettings.parse(*options.with_config(command, "tasks"))
    if dry_run:
        plan = SolvePlan.read(tasks, settings)
        with closing(open_model(settings.model, settings.base_url, settings.context)) as unused:
            closing_table.show_estimate(costs.estimate(plan, unused), as_json=as_json)
        return
    with closing(Progress(verbose=verbose)) as progress:
        ended = job.start(tasks, out, settings, progress)
    closing_table.show_run(ended, as_json=as_json)
