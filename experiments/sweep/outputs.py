"""A study's results, as files and as values."""

import csv
import io
import json
import os
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import asdict
from typing import Any

from epic.core.errors import Paused
from epic.experiments.sweep import costs
from epic.experiments.sweep.design import spell
from epic.experiments.sweep.findings import Findings
from epic.experiments.sweep.layout import TASKS, Cell, CellOutcome, Layout, outcomes
from epic.experiments.sweep.scores import Figures, Scores
from epic.experiments.sweep.winners import winner_of
from epic.runs.ending import Files
from epic.runs.run import Run
from epic.store.run import RunStore

_MEASURES = ("status", "tasks", "solved", "solved_share", "errors", "calls", "tokens", "tokens_per_task")
_MOST_NAMED = 5


def analysis(folder: str | os.PathLike[str]) -> dict[str, Any]:
    """All that is known of the study in `folder`, whether it is finished, stopped or still running.

    It is read from run.sqlite, and has the fields of summary.json (see docs/sweep.md), with two more:
    `rows`, the rows of results.csv with None for an empty field, and `task_rows`, the lines of tasks.jsonl.
    `stop_reason` is "done" or "unfinished". A row's `cell` leads to the job's own records:
    `RunStore.within(cell)` has that cell's results, calls and individuals, as a run of the job would.
    """
    with RunStore.open(folder, read_only=True) as store:
        results = Results(Layout.recorded(store), Run(store))
        return results.summary(None) | {"rows": results.rows, "task_rows": list(results.task_rows())}


class Results:
    def __init__(self, layout: Layout, run: Run) -> None:
        self.layout, self._run = layout, run
        self.rows: list[dict[str, Any]] = []
        self._scores: dict[str, Scores] = {setting.label: {} for setting in layout.settings}
        self._totals: Counter[str] = Counter()
        self._solved: float = 0
        self._tokens: dict[str, int] = {}
        self.winners: dict[str, str] = {}
        """The name and text of each tuning's saved prompt."""
        for cell in layout.cells():
            self._add(cell, self._outcomes(cell))

    def summary(self, pause: Paused | None) -> dict[str, Any]:
        layout, statuses = self.layout, Counter(row["status"] for row in self.rows)
        summary = self._run.summary(pause)
        if not pause and self._totals["unfinished"]:
            summary["stop_reason"] = "unfinished"
        findings = Findings(layout, self._scores).all()
        differing, done = layout.differing(), defaultdict(list)
        for row in self.rows:
            if row["status"] == "done":
                done[row["setting"]].append(row)
        return summary | {
            "study": layout.name,
            "study_of": layout.job,
            "dataset": layout.dataset,
            "design": layout.design,
            "seeds": layout.seeds,
            "varied": layout.columns,
            **{name: self._totals[name] for name in ("tasks", "finished", "errors")},
            "solved": round(self._solved, 6),
            "cells": len(self.rows),
            "cells_done": statuses["done"],
            "cells_failed": statuses["failed"],
            "failures": [
                {name: row[name] for name in ("setting", "seed", "error")}
                for row in self.rows
                if row["error"]
            ],
            "base": {k: v for k, v in layout.settings[0].values.items() if k not in differing},
            "costs": {
                one.label: costs.setting_costs(done[one.label], done[layout.reference_for(one).label])
                for one in layout.settings
            },
            **findings,
            "notes": [*layout.notes, *self._cautions(findings, summary["tokens"])],
        }

    def _cautions(self, findings: dict[str, Any], all_tokens: int) -> Iterator[str]:
        if cut := [f"{s['setting']} ({s['cut_short']:,})" for s in findings["settings"] if s["cut_short"]]:
            more = f" and {len(cut) - _MOST_NAMED:,} more" if cut[_MOST_NAMED:] else ""
            yield (
                f"Errors or refusals cut searches short in {'; '.join(cut[:_MOST_NAMED])}{more}. What they "
                "had found and spent counts in the means, but comparisons of tokens leave them out."
            )
        if len(self._run.store.search_versions) > 1:
            yield (
                "Another release of EPiC began this study, so cells may differ by release as well as by "
                "setting. For a fair comparison, run the study again in another folder."
            )
        if self.layout.design == "sobol" and all(f["effect"]["solved"] is None for f in findings["factors"]):
            yield "Too few settings have finished to tell the factors apart. Raise samples, or vary fewer."
        if self.layout.job == "tune" and self._splits_differ():
            yield "Settings at one seed have different test splits. Each pair is compared on what it shares."
        present = sum(self._tokens.values())
        if all_tokens > present and not self._totals["unfinished"]:
            yield f"The totals cover all that this folder has run. The present cells took {present:,} tokens."

    def _splits_differ(self) -> bool:
        splits = defaultdict(set)
        for setting in self.layout.settings:
            for seed, cell in self._scores[setting.label].items():
                splits[setting.value(TASKS), seed].add(frozenset(cell))
        return any(len(found) > 1 for found in splits.values())

    def files(self) -> Files:
        lines = (json.dumps(row) + "\n" for row in self.task_rows())
        winners = {name: [text] for name, text in self.winners.items()}
        return {"results.csv": _csv(self.rows), "tasks.jsonl": lines, **winners}

    def task_rows(self) -> Iterator[dict[str, Any]]:
        for cell in self.layout.cells():
            for outcome in self._outcomes(cell):
                for score in outcome.scores:
                    yield {
                        "setting": cell.setting.label,
                        "seed": cell.seed,
                        **asdict(score),
                        "cell": cell.key,
                    }

    def _outcomes(self, cell: Cell) -> list[CellOutcome]:
        found = outcomes(self._run.store, cell)
        return [found[unit] for unit in self.layout.units_of(cell) if unit in found]

    def _add(self, cell: Cell, found: list[CellOutcome]) -> None:
        scores = [score for outcome in found for score in outcome.scores]
        left = len(self.layout.units_of(cell)) - len(found)
        tasks = len(scores) + left + sum(not outcome.scores for outcome in found)
        solved, errors = sum(s.solved for s in scores), sum(bool(s.error) for s in scores)
        self._totals.update(tasks=tasks, finished=len(scores), errors=errors, unfinished=left)
        self._solved += solved
        self._tokens[cell.key] = sum(outcome.tokens for outcome in found)
        error = next((outcome.fault for outcome in found if outcome.fault), "")
        if errors == tasks and not solved:
            error = f"Every task ended in an error. The first: {scores[0].error}"
        row: dict[str, Any] = {
            "setting": cell.setting.label,
            **{_column(name): cell.setting.value(name) for name in self.layout.columns},
            "seed": cell.seed,
            **dict.fromkeys(_MEASURES),
            "status": "failed" if error else "unfinished" if left else "done",
            "tasks": tasks,
        }
        if row["status"] == "done":
            self._scores[cell.setting.label][cell.seed] = {
                s.task_id: Figures(s.solved, s.tokens, s.cut_short) for s in scores
            }
            row |= {
                "solved": round(solved, 6),
                "solved_share": round(solved / tasks, 6),
                "errors": errors,
                "calls": sum(outcome.calls for outcome in found),
                "tokens": sum(outcome.tokens for outcome in found),
                "tokens_per_task": round(sum(score.tokens for score in scores) / tasks, 2),
                **{name: sum(s.counts[name] for s in scores) for name in scores[0].counts},
            }
            if winner := winner_of(self.layout, cell, self._run.store):
                row |= winner.columns
                self.winners[row["winner_file"]] = winner.toml
        spent = dict.fromkeys(costs.COLUMNS)
        if row["status"] == "done":
            spent |= costs.cell_costs(self._run.store.within(cell.key).ledger)
            spent["seconds"] = round(sum(outcome.seconds for outcome in found), 1) or None
        self.rows.append(row | {"error": error or None, **spent, "cell": cell.key})


def _column(name: str) -> str:
    return f"{name}_setting" if name in (*_MEASURES, "setting", "error", "cell") else name


def _csv(rows: list[dict[str, Any]]) -> Iterable[str]:
    """Without `cell`, which depends on the endpoint's address."""
    columns = [name for name in max(rows, key=len) if name != "cell"]
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(columns)
    writer.writerows([_field(row.get(name)) for name in columns] for row in rows)
    return [text.getvalue()]


def _field(value: object) -> str:
    """A spreadsheet must not take text for a formula."""
    if not isinstance(value, str):
        return "" if value is None else spell(value)
    text = " ".join(value.splitlines())
    return f"'{text}" if text.lstrip().startswith(("=", "+", "-", "@")) else text
