"""All that `epic eval` works from: the prompts, the models, and the rows that all of them meet."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from random import Random
from typing import Any, NamedTuple, Self

from epic.core.errors import InputError
from epic.core.notices import counted, warn_once
from epic.core.seeds import derive_seed, digest
from epic.datasets.tables import Table
from epic.models.spec import ModelSpec, is_embedded
from epic.runs.identity import settings_identity
from epic.store.run import RunStore
from epic.tune.earlier import saved_prompt
from epic.tune.evaluation.settings import EvalSettings
from epic.tune.labelled.plan import LabelledPlan, check_options, read_rubric
from epic.tune.labelled.reading import PromptFile
from epic.tune.labelled.rows import LabelledRow, read_rows
from epic.tune.labelled.scoring import Scorer, takes_row
from epic.tune.labelled.similarity import Inputs
from epic.tune.splits import Splits


class Candidate(NamedTuple):
    """One prompt on one model."""

    prompt: LabelledPlan
    spec: ModelSpec


@dataclass(frozen=True)
class EvalPlan:
    settings: EvalSettings
    prompts: Sequence[LabelledPlan]
    groups: Mapping[str, str]
    """The ids of the rows, each with its cluster of near-duplicates."""

    @classmethod
    def read(cls, settings: EvalSettings) -> Self:
        """Read the prompts and the rows. Raises InputError for whatever is wrong in them."""
        if not settings.data:
            raise InputError("Give the rows to score on, with --data FILE and --label COLUMN.")
        check_options(settings.for_trials())
        prompts = [_read_prompt(source, settings) for source in settings.prompts]
        groups = _chosen_rows(prompts, settings)
        prompts = [
            replace(one, name=name, rows=[row for row in one.rows if row.id in groups])
            for one, name in zip(prompts, settings.prompt_names or settings.prompts, strict=True)
        ]
        params = tuple(one.own.frame.params for one in prompts)
        return cls(settings.model_copy(update={"prompt_params": params}), prompts, groups)

    @classmethod
    def recorded(cls, store: RunStore, **changes: Any) -> Self:
        settings = EvalSettings.recorded(store.opening("settings"), **changes)
        parts = (store.within(f"prompt {number}") for number in range(len(settings.prompts)))
        prompts = [LabelledPlan.from_store(part, settings.for_trials()) for part in parts]
        return cls(settings, prompts, store.opening("plan")["groups"])

    @property
    def name(self) -> str:
        return Path(self.settings.data).name

    @property
    def splits(self) -> Splits:
        """Every row is tested. They stand for training too, from which a workload takes its classes."""
        return Splits(list(self.groups), [], list(self.groups), dict(self.groups))

    def candidates(self) -> list[Candidate]:
        """Return each prompt in the order given, on the first model, then each on the next model."""
        settings, found = self.settings, []
        for name in settings.model_names:
            for prompt in self.prompts:
                spec = settings.spec_for(name, prompt.own.frame.params)
                found.append(Candidate(replace(prompt, settings=settings.for_trials(spec)), spec))
        return found

    def identity(self) -> dict[str, Any]:
        contents = [[(row.id, row.values, row.label, row.fields) for row in one.rows] for one in self.prompts]
        return {
            "job": "eval",
            **settings_identity(self.settings),
            "prompt checksum": digest([one.own for one in self.prompts])[:16],
            "data checksum": digest(contents, self.prompts[0].rubric)[:16],
        }

    def record(self, store: RunStore) -> None:
        for number, prompt in enumerate(self.prompts):
            prompt.record(store.within(f"prompt {number}"))
        store.put("run", "plan", {"name": self.name, "groups": self.groups})


def _read_prompt(source: str, settings: EvalSettings) -> LabelledPlan:
    file, label, metric = (
        PromptFile.read(saved_prompt(source)),
        settings.label or "",
        settings.plugins()["metric"],
    )
    table = Table.read(settings.data, [label] if label else [], file.likely_columns())
    has_user = file.tuned or (not file.is_text and any(turn.role == "user" for turn in file.turns))
    own = file.bound_to(table, label, None if has_user else settings.user)
    if own.frame.params and (local := next(filter(is_embedded, settings.model_names), None)):
        raise InputError(
            f"{source} sets {own.frame.params[0].partition('=')[0]}, which only an endpoint takes, and "
            f"{local} runs on this machine. Name an endpoint's model with --model."
        )
    rows = read_rows(table, own, label, "data", whole=takes_row(metric))
    rubric = read_rubric(settings.rubric or "")
    Scorer(metric, rows, rubric).check()
    # The examples belong to no row's cluster, so every row is shown all of them, as an application would.
    examples = ["example"] * len(own.prompt.demonstrations)
    return LabelledPlan(settings.for_trials(), source, own, rows, "", "", examples, rubric)


def _chosen_rows(prompts: Sequence[LabelledPlan], settings: EvalSettings) -> dict[str, str]:
    """Return the rows that every prompt can be filled from, and that shaped none, with their clusters."""
    shared = set.intersection(*({row.id for row in one.rows} for one in prompts))
    if not shared:
        raise InputError(f"{settings.data} has no row with an input and a label.")
    seen = set() if settings.seen_rows else shared & set().union(*map(_seen_rows, prompts))
    rows = [row for row in prompts[0].rows if row.id in shared and row.id not in seen]
    if not rows:
        raise InputError(
            "A prompt was tuned on all of these rows, which would flatter it. Give new rows, or --seen-rows."
        )
    if seen:
        warn_once(
            f"Left out {counted(len(seen), 'row')} that a prompt was tuned on, or that resemble one, since "
            "they would flatter it. --seen-rows scores them too."
        )
    if settings.limit and settings.limit < len(rows):
        positions = Random(derive_seed(settings.seed, "rows")).sample(range(len(rows)), settings.limit)
        rows = [rows[position] for position in sorted(positions)]
    return {row.id: rows[leader].id for row, leader in zip(rows, _inputs(rows).clusters(), strict=True)}


def _seen_rows(prompt: LabelledPlan) -> set[str]:
    if not prompt.own.frame.shaped_by:
        return set()
    inputs = _inputs(prompt.rows)
    leaders = inputs.clusters()
    seen = {leaders[position] for position in inputs.matching(prompt.own.frame.shaped_by)}
    return {row.id for row, leader in zip(prompt.rows, leaders, strict=True) if leader in seen}


def _inputs(rows: Sequence[LabelledRow]) -> Inputs:
    return Inputs([row.text for row in rows])
