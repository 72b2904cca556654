"""All that the tuning of a user's own prompt works from. The run records it, and needs no file later."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from numbers import Real
from pathlib import Path
from random import Random
from reprlib import repr as shortened
from typing import Any, Self

from epic.core.calls import TokenCounter
from epic.core.errors import InputError
from epic.core.prompt import Prompt
from epic.core.registry import Plugin
from epic.core.seeds import derive_seed, digest
from epic.core.settings import flag
from epic.datasets.tables import column_key
from epic.fitness.metrics import named_class
from epic.fitness.metrics.numbers import numbers
from epic.fitness.metrics.text import accepted_answers
from epic.runs.rendering import without_reply_start
from epic.store.codec import dump_value, load_prompt
from epic.store.run import RunStore
from epic.tune.labelled.genome import labelled_genome
from epic.tune.labelled.prompts import columns, read_prompt
from epic.tune.labelled.rows import LabelledRow, classes, read_rows, split_rows
from epic.tune.labelled.workload import LabelledWorkload
from epic.tune.settings import REPAIR_ONLY, TuneSettings
from epic.tune.splits import Splits

ROWS = 1000
_FOR_OTHER_JOBS = (*REPAIR_ONLY, "templates", "task", "split", "every")


@dataclass(frozen=True)
class LabelledPlan:
    settings: TuneSettings
    name: str
    prompt: Prompt
    rows: Sequence[LabelledRow]
    checksum: str
    """Of all the rows that were read, whichever of them the seed chose."""

    @classmethod
    def read(cls, source: str, settings: TuneSettings) -> tuple[Self, Splits]:
        defaults = settings.defaults()
        if given := [name for name in _FOR_OTHER_JOBS if getattr(settings, name) != defaults[name]]:
            raise InputError(f"{flag(given[0])} does not apply to your own prompt. Leave it out.")
        prompt, label = read_prompt(source), str(settings.label)
        if shown := [name for name in columns(prompt) if column_key(name) == column_key(label)]:
            raise InputError(
                f"{source} has {{{shown[0]}}}, which would show the model the right answer. Take it out."
            )
        files = {"data": settings.data, "validation": settings.validation_data, "test": settings.test_data}
        read = {name: read_rows(path, columns(prompt), label, name) for name, path in files.items() if path}
        _check_metric(settings, [row for rows in read.values() for row in rows])
        checksum = digest({name: [(row.values, row.label) for row in rows] for name, rows in read.items()})[
            :16
        ]
        rows, splits = split_rows(read.pop("data"), read, settings.limit or ROWS, settings.seed)
        return cls(settings, Path(source).name, prompt, rows, checksum), splits

    @classmethod
    def from_store(cls, store: RunStore, settings: TuneSettings) -> Self:
        plan = store.opening("plan")
        rows = [LabelledRow(**row) for row in plan["rows"]]
        return cls(settings, plan["name"], load_prompt(plan["prompt"]), rows, plan["checksum"])

    def record(self, store: RunStore) -> None:
        plan = {"name": self.name, "prompt": dump_value(self.prompt), "checksum": self.checksum}
        store.put("run", "plan", plan | {"rows": [asdict(row) for row in self.rows]})

    def identity(self) -> dict[str, Any]:
        return {"job": "prompt", "prompt checksum": digest(self.prompt)[:16], "data checksum": self.checksum}

    def with_data(self, results: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        """Each test row's result, with the row's inputs and label, and the class that each reply names."""
        by_id, names = {row.id: row for row in self.rows}, classes(self.rows)

        def with_class(result: dict[str, Any]) -> dict[str, Any]:
            return result | {"named": named_class(result.get("reply", ""), names)} if names else result

        for result in results:
            row, own = by_id[result["task_id"]], {k: v for k, v in result.items() if k != "function"}
            own = with_class(own) | {"default": with_class(own["default"])}
            yield {"task_id": row.id, "input": row.values, "label": row.label} | own

    def workload(self, splits: Splits, counter: TokenCounter, store: RunStore | None) -> LabelledWorkload:
        settings, by_id = self.settings, {row.id: row for row in self.rows}
        training = [by_id[item] for item in splits.training]
        names = classes(training)
        # The embedded model is slow to write, and a class is named in the first few words or not at all.
        usual = 1024 if not settings.embedded else 32 if names and settings.metric != "number" else 256
        limit = settings.max_tokens or dict(self.prompt.settings).get("max_tokens", usual)
        default = self.prompt if counter.can_prefill else without_reply_start(self.prompt)
        genome = labelled_genome(
            default.with_settings(max_tokens=limit),
            training,
            str(settings.label),
            Random(derive_seed(settings.seed, "forms")),
            prefill=counter.can_prefill,
        )
        if settings.reasoning_effort:  # Only then is the model known to take one.
            efforts = [effort for effort in ("low", "medium", "high") if effort != settings.reasoning_effort]
            genome = replace(genome, choices={**genome.choices, "reasoning_effort": efforts})
        metric = settings.plugins()["metric"].given({"classes": names})

        def judge(reply: str, label: str) -> tuple[float, str]:
            if metric.built_in:
                return _judged(metric, reply, label)
            assert store  # The user's function may cost money, or answer differently another time.
            score, feedback = store.memo(
                "metric", digest(reply, label), lambda: _judged(metric, reply, label)
            )
            return score, feedback

        return LabelledWorkload(genome, self.rows, judge, settings.seed)


def _check_metric(settings: TuneSettings, rows: Sequence[LabelledRow]) -> None:
    """Try the metric on a perfect reply, so that its faults show before any call."""
    wrong = [row for row in rows if any(len(numbers(one)) != 1 for one in accepted_answers(row.label))]
    if settings.metric == "number" and wrong:
        raise InputError(
            f"--metric number needs one number as each label, such as 1234.5, but {wrong[0].place} has "
            f"{shortened(wrong[0].label)}."
        )
    for row in rows[:1]:
        _judged(settings.plugins()["metric"].given({"classes": classes(rows)}), row.label, row.label)


def _judged(metric: Plugin, reply: str, label: str) -> tuple[float, str]:
    result = metric(reply, label)
    score, feedback = result if isinstance(result, tuple | list) and len(result) == 2 else (result, "")
    score = score.item() if hasattr(score, "item") else score  # NumPy's booleans are no numbers.
    if not isinstance(score, Real) or not 0 <= float(score) <= 1:
        raise metric.error(
            f"must return a score from 0 to 1, or that and a text of feedback, not {shortened(result)}."
        )
    return float(score), str(feedback or "")
