"""Scores replies with the run's metric: a built-in one, a model as judge, or the user's own function."""

import inspect
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from numbers import Real
from reprlib import repr as shortened
from statistics import fmean
from typing import Any

from epic.core.calls import ModelClient, Request, TokenCounter, Usage
from epic.core.errors import InputError
from epic.core.registry import Plugin
from epic.core.seeds import digest
from epic.fitness.metrics.judge import judge_request
from epic.fitness.metrics.numbers import numbers
from epic.fitness.metrics.text import Grade, accepted_answers, structure
from epic.source.replies import clean
from epic.store.run import RunStore
from epic.tune.labelled.rows import LabelledRow, classes

JudgeAccounts = Callable[[str], ModelClient]
"""Opens an account with the judging model, under a name that is the same on every resume."""
_SAMPLED = 16
_VERDICT_TOKENS = 70
"""A judge's two sentences and its grade."""


def takes_row(metric: Plugin) -> bool:
    """Return whether the metric has a parameter named `row`, for the whole row."""
    return "row" in inspect.signature(metric.function).parameters


class Scorer:
    def __init__(
        self,
        metric: Plugin,
        rows: Sequence[LabelledRow],
        rubric: str = "",
        store: RunStore | None = None,
        judge_accounts: JudgeAccounts | None = None,
    ) -> None:
        """`rows` are all that may be scored. The `store` records the scores of a user's own metric."""
        self.metric, self.classes = metric, classes(rows, most=None)
        self._rows, self._rubric, self._store, self._judge_accounts = rows, rubric, store, judge_accounts

    def grade(self, reply: str, row: LabelledRow, trial: str = "") -> Grade:
        """Return the reply's score and feedback. `trial` is a name that no other trial of the run has."""
        if self.metric.built_in or self._store is None:
            return self._computed(reply, row, trial)
        # The user's function may cost money, or answer differently another time.
        key = digest(reply, row.label, *([row.id] if takes_row(self.metric) else []))
        return Grade(*self._store.memo("metric", key, lambda: self._computed(reply, row, trial)))

    def usage(self, trial: Usage, counter: TokenCounter) -> Usage:
        """Return the tokens that grading is expected to take, for a trial that takes these."""
        if "ask_judge" not in self.metric.settings:
            return Usage()
        requests = [judge_request("", row.label, self._rubric, _asked(row)) for row in self._rows[:_SAMPLED]]
        return Usage(round(fmean(map(counter.count, requests))) + trial.output_tokens, _VERDICT_TOKENS)

    def check(self) -> None:
        """Raise InputError if the labels do not suit the metric, so that this shows before any call."""
        name = self.metric.name
        for row in self._rows:
            wanted = ""
            if name == "number" and any(len(numbers(one)) != 1 for one in accepted_answers(row.label)):
                wanted = "one number as each label, such as 1234.5"
            elif name == "json" and structure(row.label) is None:
                wanted = "a JSON object or list as each label"
            elif name == "f1" and accepted_answers(row.label) != [row.label]:
                wanted = "one class as each label"
            if wanted:
                raise InputError(
                    f"--metric {name} needs {wanted}, but {row.place} has {shortened(row.label)}."
                )
        if name == "f1" and self._rows and not self.classes:
            raise InputError("--metric f1 needs labels that repeat, as classes do. Choose another metric.")
        if self._rows and not self.metric.built_in and self._rows[0].label:
            self._computed(self._rows[0].label, self._rows[0], "")

    def _computed(self, reply: str, row: LabelledRow, trial: str) -> Grade:
        def ask_judge(request: Request) -> str:
            assert self._judge_accounts, "A dry run grades nothing."
            account = self._judge_accounts(f"judge {trial} {digest(request)[:16]}")
            return clean(account.ask(request, "judge").samples[0].text)

        offered = {
            "classes": self.classes,
            "rubric": self._rubric,
            "asked": _asked(row),
            "ask_judge": ask_judge,
        }
        metric = self.metric.given({**self.metric.keywords, **offered})
        if takes_row(metric):
            metric = replace(metric, keywords={**metric.keywords, "row": dict(row.fields)})
        takes_label = list(inspect.signature(metric.function).parameters)[1:2] != ["row"]
        return _as_grade(metric(reply, row.label) if takes_label else metric(reply), metric)


def _asked(row: LabelledRow) -> str:
    return "\n".join(f"{name}: {text}" for name, text in row.values.items())


def _as_grade(result: Any, metric: Plugin) -> Grade:
    score, feedback = result, ""
    if isinstance(result, Mapping):
        score, feedback = result.get("score"), result.get("feedback", "")
    elif isinstance(result, tuple | list) and len(result) == 2:
        score, feedback = result
    score = score.item() if hasattr(score, "item") else score  # NumPy's booleans are no numbers.
    if not isinstance(score, Real) or not 0 <= float(score) <= 1:
        raise metric.error(
            f"must return a score from 0 to 1, or that and a text of feedback, not {shortened(result)}."
        )
    return Grade(float(score), str(feedback or ""))
