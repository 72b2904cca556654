"""All that the tuning of a user's own prompt works from. The run records it, and needs no file later."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import asdict, dataclass, replace
from pathlib import Path
from random import Random
from typing import Any, Self

from epic.core.calls import TokenCounter, Usage
from epic.core.errors import InputError
from epic.core.notices import warn_once
from epic.core.seeds import derive_seed, digest
from epic.core.settings import flag
from epic.datasets.files import read_text
from epic.datasets.tables import Table
from epic.fitness.metrics import named_class
from epic.fitness.metrics.text import accepted_answers, structure
from epic.operators.genome import Genome
from epic.operators.lists import with_learnt, without_learnt
from epic.runs.rendering import without_reply_start
from epic.store.codec import dump_value, load_prompt
from epic.store.run import RunStore
from epic.tune.labelled import saved
from epic.tune.labelled.genome import labelled_genome
from epic.tune.labelled.prompts import Frame, UserPrompt
from epic.tune.labelled.reading import PromptFile
from epic.tune.labelled.rows import LabelledRow, classes, read_rows
from epic.tune.labelled.scoring import JudgeAccounts, Scorer, takes_row
from epic.tune.labelled.splitting import split_rows
from epic.tune.labelled.workload import LabelledWorkload
from epic.tune.settings import REPAIR_ONLY, TuneSettings
from epic.tune.splits import Splits

ROWS = 1000
_FOR_OTHER_JOBS = (*REPAIR_ONLY, "templates", "task", "split", "every")


@dataclass(frozen=True)
class LabelledPlan:
    settings: TuneSettings
    """With the request fields that the prompt's file gives, such as its tools."""
    name: str
    own: UserPrompt
    """Its frame already remembers this tuning's training and validation rows, as the saved files will."""
    rows: Sequence[LabelledRow]
    checksum: str
    """Of all the rows that were read, whichever of them the seed chose."""
    prompt_checksum: str
    example_groups: Sequence[str] = ()
    """The cluster of near-duplicates of each worked example that the prompt came with."""
    rubric: str = ""

    @classmethod
    def read(cls, source: str, settings: TuneSettings) -> tuple[Self, Splits]:
        """Read the prompt and the rows, and split these. Raises InputError for whatever is wrong in them."""
        check_options(settings)
        file, label, metric = PromptFile.read(source), settings.label or "", settings.plugins()["metric"]
        paths = {"data": settings.data, "validation": settings.validation_data, "test": settings.test_data}
        required = [label] if label else []
        tables = {
            name: Table.read(path, required, file.likely_columns()) for name, path in paths.items() if path
        }
        own = file.bound_to(tables["data"], label, settings.user)
        read = {
            name: read_rows(one, own, label, name, whole=takes_row(metric)) for name, one in tables.items()
        }
        every_row = [row for rows in read.values() for row in rows]
        rubric = read_rubric(settings.rubric or "")
        Scorer(metric, every_row, rubric).check()
        if metric.traits.get("accepts_lists") and (listed := next(filter(_is_list, every_row), None)):
            warn_once(
                f"The label at {listed.place} is a list, so each of its items is an accepted answer. If the "
                "reply must be the whole list, give --metric json."
            )
        contents = {
            name: [(row.values, row.label, *filter(None, [row.fields])) for row in rows]
            for name, rows in read.items()
        }
        split = split_rows(read.pop("data"), read, settings.limit or ROWS, settings.seed, own)
        framing = [] if own.frame == Frame(cells=own.frame.cells) else [own.frame]
        plan = cls(
            with_params(settings, own.frame.params, source),
            Path(source).name,
            replace(own, frame=replace(own.frame, shaped_by=split.shaped_by)),
            split.rows,
            digest(contents, *filter(None, [rubric]))[:16],
            digest(own.prompt, *framing)[:16],
            split.example_groups,
            rubric,
        )
        return plan, split.splits

    @classmethod
    def from_store(cls, store: RunStore, settings: TuneSettings) -> Self:
        plan = store.opening("plan")
        return cls(
            settings,
            plan["name"],
            UserPrompt(load_prompt(plan["prompt"]), Frame.parse(plan["frame"])),
            [LabelledRow(**row) for row in plan["rows"]],
            plan["checksum"],
            store.identity["prompt checksum"],
            plan["example_groups"],
            plan["rubric"],
        )

    def record(self, store: RunStore) -> None:
        plan = {
            "name": self.name,
            "prompt": dump_value(self.own.prompt),
            "frame": asdict(self.own.frame),
            "checksum": self.checksum,
            "rows": [asdict(row) for row in self.rows],
            "example_groups": self.example_groups,
            "rubric": self.rubric,
        }
        store.put("run", "plan", plan)

    def identity(self) -> dict[str, Any]:
        return {"job": "prompt", "prompt checksum": self.prompt_checksum, "data checksum": self.checksum}

    def with_data(self, results: Sequence[dict[str, Any]]) -> Iterator[dict[str, Any]]:
        """Yield each test row's result, with its inputs and label, and the class that each reply names."""
        by_id, names = {row.id: row for row in self.rows}, classes(self.rows, most=None)

        def with_class(result: dict[str, Any]) -> dict[str, Any]:
            return result | {"named": named_class(result.get("reply", ""), names)} if names else result

        for result in results:
            row, own = by_id[result["task_id"]], {k: v for k, v in result.items() if k != "function"}
            own = with_class(own) | {"default": with_class(own["default"])}
            yield {"task_id": row.id, "input": row.values, "label": row.label} | own

    def shipped(self, templates: str, sent: dict[str, Any], store: RunStore) -> dict[str, list[str]]:
        """Return prompt.json by its name, given the winner's templates.toml and its `sent` settings."""
        model = {} if self.settings.embedded else {"model": self.settings.model}
        adaptations, form = (store.get("run", name) or {} for name in ("adaptations", "prefill form"))
        text = saved.prompt_json(templates, model | sent, adaptations, form)
        return {"prompt.json": [text]} if text else {}

    def judging(self, trial: Usage, counter: TokenCounter) -> Usage:
        """Return the expected usage of grading a trial with this usage, which is none without a judge."""
        return Scorer(self.settings.plugins()["metric"], self.rows, self.rubric).usage(trial, counter)

    def workload(
        self,
        splits: Splits,
        counter: TokenCounter,
        store: RunStore | None,
        judge_accounts: JudgeAccounts | None = None,
    ) -> LabelledWorkload:
        """Return what runs a prompt on a row. With no store it can only tell its requests."""
        scorer = Scorer(self.settings.plugins()["metric"], self.rows, self.rubric, store, judge_accounts)
        groups = dict(zip(self.own.prompt.demonstrations, self.example_groups, strict=False))
        genome = self._genome(splits, counter, scorer)
        return LabelledWorkload(genome, self.own.frame, self.rows, splits, groups, scorer, self.settings.seed)

    def _genome(self, splits: Splits, counter: TokenCounter, scorer: Scorer) -> Genome:
        settings, frame, prompt = self.settings, self.own.frame, self.own.prompt
        by_id = {row.id: row for row in self.rows}
        training = [by_id[item] for item in splits.training]
        if scorer.metric.traits.get("accepts_lists"):  # A worked example shows one answer, not the list.
            training = [
                replace(r, label=accepted_answers(r.label)[0]) if _is_list(r) else r for r in training
            ]
        if not counter.can_prefill and any(section.place == "reply" for section in prompt.sections):
            warn_once(
                f"This model cannot go on from a started reply, so the one in {self.name} is user text."
            )
            prompt = without_reply_start(prompt)
        # A server does not start a tool call, or hold a reply to a schema, after text that it was given.
        is_structured = bool({"tools", "response_format"} & settings.params.keys())
        has_classes = bool(classes(training))
        prompt = prompt.with_settings(max_tokens=self._reply_limit(has_classes))
        # Without classes, `contains` would give credit for a label that the reasoning only mentions.
        finds_answer = settings.metric == "number" or (has_classes and settings.metric in ("contains", "f1"))
        # A form takes its rules from its parent, so an earlier tuning's must not become part of its text.
        genome = labelled_genome(
            without_learnt(prompt),
            training,
            (settings.label or "answer").rpartition(".")[2],
            Random(derive_seed(settings.seed, "forms")),
            prefill=counter.can_prefill and not (frame.system_only or frame.after or is_structured),
            prose=finds_answer and not is_structured,
        )
        genome = replace(genome, default=prompt, forms=[with_learnt(one, prompt) for one in genome.forms])
        choices = dict(genome.choices)
        if settings.reasoning_effort:  # Only then is the model known to take one.
            efforts = ("low", "medium", "high")
            choices["reasoning_effort"] = [one for one in efforts if one != settings.reasoning_effort]
        if not settings.label:  # Nothing tells how long a good reply is, or that it has one line.
            choices = {name: values for name, values in choices.items() if name not in ("max_tokens", "stop")}
        genome = replace(genome, choices=choices, places=("system",) if frame.system_only else genome.places)
        # A worked example needs a label to show, all of its input in the user's message, and a reply in text.
        if not settings.label or frame.columns() or frame.system_only or "tools" in settings.params:
            return _without_examples(genome)
        return genome

    def _reply_limit(self, has_classes: bool) -> int:
        """The user's limit on a reply's tokens, or else one that has room for the longest label."""
        settings = self.settings
        if given := settings.max_tokens or dict(self.own.prompt.settings).get("max_tokens"):
            return int(given)
        # The embedded model is slow to write, and a class is named in the first few words or not at all.
        is_short = has_classes and settings.metric not in ("number", "judge")
        usual = 1024 if not settings.embedded else 32 if is_short else 256
        return max(usual, *(len(row.label.encode()) // 2 for row in self.rows))


def check_options(settings: TuneSettings) -> None:
    """Raise InputError if the options do not go with a prompt of the user's own, or with its metric."""
    defaults, metric = settings.defaults(), settings.plugins()["metric"]
    if given := [name for name in _FOR_OTHER_JOBS if getattr(settings, name) != defaults[name]]:
        raise InputError(f"{flag(given[0])} does not apply to your own prompt. Leave it out.")
    if not settings.label and metric.traits.get("needs_label", True) and not takes_row(metric):
        raise InputError(
            "--data needs --label COLUMN, which names the column with the right answers. With no such "
            "column, give --metric judge and a --rubric."
        )
    if settings.metric == "judge" and not settings.rubric:
        raise InputError("--metric judge needs --rubric, which says what a good reply is like.")
    if (settings.rubric or settings.judge) and "rubric" not in metric.settings:
        raise InputError(f"{'--rubric' if settings.rubric else '--judge'} is for --metric judge. Add that.")


def read_rubric(given: str) -> str:
    """The rubric's text, which may be given as a file."""
    is_file_name = given.lower().endswith((".txt", ".md")) and len(given.split()) == 1
    return read_text(given).strip() if is_file_name or os.path.isfile(given) else given  # noqa: PTH113 (never raises)


def _is_list(row: LabelledRow) -> bool:
    return isinstance(structure(row.label), list) and accepted_answers(row.label) != [row.label]


def with_params(settings: TuneSettings, params: Sequence[str], source: str) -> TuneSettings:
    """The settings, with the request fields from the prompt's file. A --param of the same name wins."""
    if not params:
        return settings
    if settings.embedded:
        raise InputError(
            f"{source} sets {params[0].partition('=')[0]}, which only an endpoint takes, and "
            f"{settings.model} runs on this machine. Name an endpoint's model with --model."
        )
    return TuneSettings.parse(settings.model_dump() | {"param": (*params, *settings.param)})


def _without_examples(genome: Genome) -> Genome:
    genes = ("shots", "example_choice", "example_style")
    choices = {name: values for name, values in genome.choices.items() if name not in genes}
    forms = [form for form in genome.forms if not form.demonstrations]
    return replace(genome, choices=choices, forms=forms, examples=())
