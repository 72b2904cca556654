"""The sections for `epic solve`."""

from collections import Counter
from collections.abc import Sequence

from epic.report import common, headlines, pairs
from epic.report.blocks import Block, Cell, Column, Headline, Note, PageSection, Table
from epic.report.fitness import EVOLVING, fitness_section
from epic.report.reading import Record, RunView
from epic.report.scores import RunScore, TaskOutcome, curve
from epic.report.solve_tasks import tasks_section

_HIDDEN, _VISIBLE = "passes the hidden tests", "passes its visible tests"


def sections(runs: Sequence[RunView]) -> list[PageSection]:
    scores = [_score(run) for run in runs]
    return [
        PageSection("Results", _results(scores)),
        common.spending(runs, scores),
        fitness_section(runs),
        tasks_section(runs),
        common.settings(runs),
    ]


def _score(run: RunView) -> RunScore:
    graded = {task: result for task, result in run.results.items() if result["solved"] is not None}
    counted = graded or run.results
    outcomes = {
        task: TaskOutcome(_solved(result), result["tokens"], _tokens_to_answer(run, result))
        for task, result in counted.items()
        if result["status"] != "harness error"  # A resume tries those again.
    }
    tasks = (len(run.keys("problem")) or run.summary.get("tasks", 0)) - (len(run.results) - len(counted))
    return RunScore(run, outcomes, tasks, _HIDDEN if graded or not run.results else _VISIBLE, "problem")


def _solved(result: Record) -> bool:
    visible = result["tests_passed"] == len(result["tests"]) > 0
    return bool(visible if result["solved"] is None else result["solved"])


def _tokens_to_answer(run: RunView, result: Record) -> int:
    """Up to the call after which the returned code was first the choice, or else the whole search."""
    choices = run.record("choices", result["task_id"]) or {"steps": []}
    chosen = (
        tokens for tokens, code in choices["steps"] if choices["completions"][code] == result["completion"]
    )
    return int(next(chosen, result["tokens"]))


def _results(scores: Sequence[RunScore]) -> list[Block]:
    runs = [score.run for score in scores]
    figures, comparisons = pairs.compare(scores, "task")
    blocks: list[Block] = [*common.notes(runs)]
    if unchecked := [score.run.label for score in scores if score.measure == _VISIBLE]:
        meaning = (
            "so solved means that the code passes its visible tests, which is no promise that it is right"
        )
        blocks.append(
            Note(f"The tasks of {', '.join(unchecked)} have no hidden tests, {meaning}.", warning=True)
        )
    if len(scores) == 1:
        blocks.insert(0, _headline(runs[0]))
    blocks.append(_table(scores))
    if any(score.outcomes for score in scores):
        blocks.append(curve(scores, "task", "whose returned code was chosen by then and is a solution"))
    if (causes := _causes(runs)).rows:
        comparisons.append(causes)
    if len(runs) == 1 and runs[0].identity.get("method") in EVOLVING:
        advice = (
            "solve the same tasks with --method direct and --method best-of-n, and give epic report all three"
        )
        comparisons.append(Note(f"To see the baselines here, {advice}."))
    return [*blocks, *figures, *comparisons]


def _headline(run: RunView) -> Headline:
    finished = [result for result in run.results.values() if result["status"] != "harness error"]
    tasks = len(run.keys("problem")) or run.summary.get("tasks", 0)
    return Headline([*headlines.solving(finished, tasks), *common.cost_tiles(run)])


def _verified(run: RunView) -> int | None:
    """None if the model wrote all the tests, which can verify nothing."""
    trusted = [result for result in run.results.values() if result["tests_from"] != "generated"]
    return sum(result["verified"] for result in trusted) if trusted else None


def _causes(runs: Sequence[RunView]) -> Table:
    counts = Counter(
        (run.label, result["found_by"]) for run in runs for result in run.results.values() if _solved(result)
    )
    return Table(
        "solved-by",
        "What solved each task",
        "An operator that is named alone changed a prompt that was then answered at temperature 0. A sample "
        "that follows an operator may be luck: compare with --method best-of-n.",
        [Column("Run"), Column("Solved by"), Column("Tasks", ",")],
        [
            [run.label, cause, n]
            for run in runs
            for (label, cause), n in counts.most_common()
            if label == run.label
        ],
    )


def _table(scores: Sequence[RunScore]) -> Table:
    columns, costs = common.cost_columns([score.run for score in scores])
    rows: list[list[Cell]] = []
    for score, cost in zip(scores, costs, strict=True):
        run = score.run
        preset = run.identity.get("preset")
        method = f"{run.identity.get('method')}{f' ({preset} preset)' if preset else ''}"
        share = score.share() if score.measure == _HIDDEN else "not measured"
        each = score.tokens / score.solved if score.whole and score.solved else None
        rows.append(
            [run.label, method, score.tasks, score.solved, share or "unfinished", _verified(run), *cost, each]
        )
    counts = [Column("Tasks", ","), Column("Solved", ","), Column("pass@1", ".1%"), Column("Verified", ",")]
    return Table(
        "results",
        "Results",
        "pass@1 is on hidden tests, with its 95% Wilson interval. Verified code passes all its examples, "
        "or your own tests. Tokens and USD include cache hits, which are not billed.",
        [Column("Run"), Column("Method"), *counts, *columns, Column("Tokens per solved", ",.0f")],
        rows,
    )
