"""The commands that make runs, as functions."""

import os
from collections.abc import Callable, Iterable, Mapping
from contextlib import ExitStack
from pathlib import Path
from typing import TYPE_CHECKING, Any

from epic.core.arguments import checked
from epic.core.errors import InputError
from epic.core.home import expanded
from epic.core.notices import warn_once
from epic.runs import runner
from epic.runs.invocation import Invocation
from epic.runs.job import job_named
from epic.runs.project_settings import with_project_settings
from epic.runs.watcher import Watcher

if TYPE_CHECKING:
    from epic.tune.system.job import Optimized
    from epic.tune.system.parts import Choice

PathLike = str | os.PathLike[str]


@checked
def solve_tasks(tasks: PathLike, out: PathLike, **settings: Any) -> dict[str, Any]:
    """`epic solve`, with its options as keywords. Returns the contents of `summary.json`.

    Raises InputError for bad input, and Paused if the run stopped early and can be resumed.
    """
    return _start("solve", tasks, out, settings)


@checked
def repair_bugs(source: PathLike, out: PathLike, *, apply: bool = False, **settings: Any) -> dict[str, Any]:
    """`epic repair`, with its options as keywords. Returns and raises as `solve_tasks` does.

    With no fix, the summary's `solved` is 0.
    """
    return _start("repair", source, out, settings, apply)


@checked
def tune_templates(source: PathLike, out: PathLike, **settings: Any) -> dict[str, Any]:
    """`epic tune`, with its options as keywords. Returns and raises as `solve_tasks` does."""
    return _start("tune", source, out, settings)


@checked
def tune_prompt(
    prompt: Any, out: PathLike, *, data: Any, label: str | None = None, **settings: Any
) -> dict[str, Any]:
    """`epic tune PROMPT --data FILE --label COLUMN`. Returns and raises as `solve_tasks` does.

    Args:
        prompt: A file's path, the prompt's text, a list of chat messages, or a dict that is a whole request.
            The folder of an earlier tuning goes on from its winner.
        out: The run's folder.
        data: A file's path, dicts, or a DataFrame. `validation_data` and `test_data` take the same.
        label: The column with the right answers. The judge, and a metric that takes the row, need none.
        **settings: The command's other options. `metric` may be any function.
    """
    from epic.tune.labelled.in_memory import as_files

    with as_files(prompt, settings | {"data": data, "label": label}) as (source, given):
        return _start("tune", source, out, given)


@checked
def evaluate(
    prompts: Any, out: PathLike, *, data: Any, label: str | None = None, **settings: Any
) -> dict[str, Any]:
    """`epic eval`. Returns and raises as `solve_tasks` does. The summary's `prompts` has the scores.

    Args:
        prompts: One prompt, or a list of them. Each has one of the forms that `tune_prompt` takes.
        out: The run's folder.
        data: A file's path, dicts, or a DataFrame.
        label: The column with the right answers.
        **settings: The command's other options. `model` may be a list, and `metric` any function.
    """
    from epic.tune.labelled.in_memory import as_files

    is_list = isinstance(prompts, list | tuple)
    is_one_chat = is_list and all(isinstance(one, Mapping) and "role" in one for one in prompts)
    with ExitStack() as files:
        sources, names, given = [], list[str](), settings | {"data": data, "label": label}
        for prompt in prompts if is_list and not is_one_chat else [prompts]:
            source, given = files.enter_context(as_files(prompt, given))
            sources.append(source)
            is_file = isinstance(prompt, str | os.PathLike) and os.fspath(prompt) == source
            names.append(source if is_file else f"prompt {len(sources)}")
        return _start("eval", sources[0], out, given | {"prompts": sources, "prompt_names": names})


def optimize(
    parts: Mapping[str, "str | Choice"],
    evaluate: Callable[[dict[str, Any], Any], Any],
    items: Iterable[Any],
    *,
    validation: Iterable[Any] | None = None,
    test: Iterable[Any] | None = None,
    out: PathLike | None = None,
    **settings: Any,
) -> "Optimized":
    """Tune the named texts and choices of any system, which your own function scores.

    A budget covers only the calls that EPiC makes, and the tokens that `evaluate` reports.

    Args:
        parts: Each part's text, which evolves, or its `Choice`.
        evaluate: Takes the parts as a plain dict, and an item. It returns a score from 0 to 1, or a dict of
            `score`, `feedback` and `tokens`. It may be async.
        items: Any values. They are split for training, validation and the test.
        validation: Your own validation split.
        test: Your own test split. An empty one skips the test.
        out: A folder for the run and its report. The same call goes on with the run that it holds. Without
            it nothing is written.
        **settings: `trials` (500) or `allowance`, `workers` (1), the budgets, and the options of `epic tune`
            for the search and for the model that reflects.

    Returns:
        The parts to use as `best`, whether they are `improved`, and the tuning's `summary`.

    Raises:
        InputError: An argument is wrong.
        PluginError: `evaluate` raised an exception, which is the cause of this one, or returned no score.
        Paused: The budget is spent, or the reflecting model cannot be reached.
    """
    from epic.tune.system.job import optimize_system
    from epic.tune.system.plan import System

    own_splits = {"validation": validation, "test": test}
    given = {"items": items} | {name: split for name, split in own_splits.items() if split is not None}
    folder = None if out is None else expanded(out)
    result = optimize_system(System.of(parts, evaluate, given, settings), folder)
    if folder:
        try:
            write_report(folder)
        except InputError as error:  # The trials are paid for, so the caller must still get their result.
            warn_once(f"No report was written. {error}")
    return result


@checked
def tune_table(table: PathLike, **settings: Any) -> dict[str, Any]:
    """Run a whole tuning on a recorded table of prompts by items, with no model and no run folder.

    Args:
        table: A JSON Lines file with a prompt's `genes`, `scores` and `tokens` on each line, or the name of
            a table that comes with EPiC.
        **settings: The search's options of `epic tune`, such as `method`, `allowance` and `seed`.

    Returns:
        The fields of a tuning's summary, and the recommended row's genes as `best`.
    """
    from epic.tune.on_table import tune_on_table

    return tune_on_table(os.fspath(table), settings)


@checked
def render_prompt(prompt: PathLike, row: Mapping[str, Any]) -> list[dict[str, str]]:
    """The chat messages that a tuning sends for this row, from a `templates.toml` that it saved.

    If the prompt starts the reply, the last message is the assistant's, for the model to continue.
    """
    from epic.tune.labelled.reading import PromptFile

    return PromptFile.read(expanded(prompt)).messages(row)


@checked
def run_sweep(
    study: PathLike, out: PathLike, *, scheduler: str | None = None, **settings: Any
) -> dict[str, Any]:
    """`epic sweep`, with its options as keywords. Returns and raises as `solve_tasks` does."""
    return _start("sweep", study, out, settings | {"scheduler": scheduler})


@checked
def write_report(*runs: PathLike, out: PathLike | None = None, export: PathLike | None = None) -> Path:
    """`epic report`. Returns the path of the page."""
    from epic.report import writing

    page, folder = (None if path is None else expanded(path) for path in (out, export))
    return writing.write_report([expanded(run) for run in runs], page, export=folder)


@checked
def resume(run: PathLike, **settings: Any) -> dict[str, Any]:
    """`epic resume`, with its options as keywords. Returns and raises as `solve_tasks` does."""
    return runner.resume(expanded(run), settings, Watcher()).whole()


def _start(
    job: str, source: PathLike, out: PathLike, settings: dict[str, Any], apply: bool = False
) -> dict[str, Any]:
    invocation = Invocation(os.fspath(source), settings, expanded(out), apply=apply)
    kind = job_named(job)
    return runner.start(kind, with_project_settings(invocation, job, kind.SETTINGS), Watcher()).whole()
