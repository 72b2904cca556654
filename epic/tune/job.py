"""The job of `epic tune`: one long search for a template."""

import json
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, replace
from functools import cached_property, partial
from pathlib import Path
from typing import Any, Self

from epic.core.errors import Paused
from epic.datasets.bugs.made import by_origin
from epic.engine.individual import Individual
from epic.models.prices import Price
from epic.operators.reflecting import Reflector
from epic.operators.structure import differences
from epic.runs.ending import Files, require_free
from epic.runs.invocation import Invocation
from epic.runs.job import FirstCalls, Job, Record, TaskScore
from epic.runs.lineage import record_of
from epic.runs.pool import ResourcePool
from epic.runs.run import Run, default_folder
from epic.runs.sent import sent_settings
from epic.runs.settings import MAIN
from epic.runs.watcher import Watcher
from epic.store.run import RunStore
from epic.tune import costs
from epic.tune.earlier import earlier_settings
from epic.tune.labelled.plan import LabelledPlan
from epic.tune.model_evaluator import ModelEvaluator
from epic.tune.on_table import TablePlan, table_at, with_best
from epic.tune.plan import TunePlan
from epic.tune.race import FIRST_ITEMS
from epic.tune.settings import JUDGE, TuneSettings
from epic.tune.sizing import search_size
from epic.tune.sources import is_project, with_bugs
from epic.tune.trials import Trials
from epic.tune.tuner import Tuner
from epic.tune.workload import Sequenced, Workload

TUNING = "tuning"
"""The job's one item."""
SCOPE = "templates"
"""Where a run keeps the individuals."""
_ROLES = {"winner": "templates.toml", "cheapest": "cheapest.toml", "most_accurate": "most-accurate.toml"}


class TuneJob(Job[TunePlan]):
    SETTINGS = (TuneSettings,)
    ONE_SEARCH = True

    @classmethod
    def implied_by(cls, source: str) -> dict[str, Any]:
        return {"without_model": True} if table_at(source) else {}

    @classmethod
    def parse(cls, invocation: Invocation) -> Any:
        earlier = earlier_settings(invocation.source, invocation.values)
        given = {
            name: value
            for name, value in invocation.values.items()
            if value is not None or name not in earlier
        }
        return super().parse(replace(invocation, values=earlier | given))

    @classmethod
    def read(cls, source: str, settings: TuneSettings, pool: ResourcePool, out: Path | None = None) -> Self:
        if settings.without_model:
            return cls(TunePlan.read(source, settings), pool, out)
        if pool.live:  # Making a project's bugs takes minutes, so what else is missing is named first.
            pool.models(settings)
            settings.words().load()
        source, out = with_bugs(source, out, settings)
        return cls(TunePlan.read(source, settings), pool, out)

    @classmethod
    def recorded(cls, store: RunStore, pool: ResourcePool, **changes: Any) -> Self:
        return cls(TunePlan.recorded(store, **changes), pool)

    def default_folder(self, identity: Mapping[str, Any]) -> Path:
        return default_folder(f"{Path(self.plan.name).stem}-tune", identity)

    def check_folder(self, folder: Path, *, apply: bool) -> None:
        require_free(folder, "prompt.json")

    def fingerprints(self) -> dict[str, Any]:
        if self.plan.settings.without_model:
            return super().fingerprints()
        return super().fingerprints() | {"word data": self.plan.settings.words().sources()}

    @cached_property
    def first_calls(self) -> FirstCalls:
        return costs.first_calls(self.plan, self.pool)

    @classmethod
    def dry_run(
        cls, source: str, settings: TuneSettings, pool: ResourcePool, out: Path | None
    ) -> dict[str, Any]:
        if is_project(source, settings):
            return costs.project_estimate(settings, pool)
        return super().dry_run(source, settings, pool, out)

    def estimate(self) -> dict[str, Any]:
        return costs.estimate(self.plan, self.pool)

    def items(self) -> list[str]:
        return [TUNING]

    def run(self, item: str, run: Run, watcher: Watcher) -> Record:
        if isinstance(self.plan.job, TablePlan):
            tuner = self.plan.job.tuner(self.plan.splits, self.plan.settings)
            return with_best(recorded_in(run.store, tuner, watcher))
        judge = run.gateway_for(JUDGE if self.plan.settings.judge else MAIN).account
        with self.plan.workload(run.gateway.account("traits"), run.store, self.pool, judge) as workload:
            tuner = self.tuner(workload, run, watcher)
            outcome = tuner.run()
            if tuner.chosen[1:] and isinstance(workload, Sequenced):
                changes = [differences(workload.default, prompt) for prompt in tuner.chosen[1:]]
                outcome["sequence"] = {"changes": changes, "toml": workload.sequence_toml(tuner.chosen)}
            return outcome

    def tuner(self, workload: Workload, run: Run, watcher: Watcher) -> Tuner:
        """Return a tuner whose trials, reflections and individuals are all recorded in the run."""
        settings, splits = self.plan.settings, self.plan.splits
        evaluator = ModelEvaluator(workload, run, settings.workers)
        reflection = run.gateway_for(settings.reflecting_role).account("rewrites")
        allowance = search_size(workload, splits.training, evaluator.counter, settings.allowance).allowance
        longest = max(evaluator.longest(workload.default, item) for item in splits.training[:FIRST_ITEMS])
        tuner = Tuner(
            Trials(
                evaluator,
                settings.plugins()["fitness"],
                price=_price(settings, run.store),
                reflection=reflection,
            ),
            splits,
            settings,
            settings.allowance or max(allowance, 8 * longest),
            Reflector.of(reflection),
            cross_validates=self.plan.cross_validates,
            learns_a_sequence=isinstance(workload, Sequenced) and "sequence" not in settings.without,
            stretches=settings.allowance is None,
        )
        return recorded_in(run.store, tuner, watcher)

    def work(self, item: str, run: Run, watcher: Watcher) -> None:
        form = isinstance(self.plan.job, LabelledPlan) and getattr(self.model, "prefill_form", None)
        if form:  # prompt.json is written from the record alone.
            run.store.put("run", "prefill form", asdict(form))
        run.store.put("run", "outcome", self.run(item, run, watcher))

    def result(self, store: RunStore, item: str) -> Record | None:
        return store.get("run", "outcome")

    def summarise(self, run: Run, pause: Paused | None) -> dict[str, Any]:
        found, splits = self.result(run.store, TUNING) or {}, self.plan.splits
        rows = found.pop("rows", [])
        for template in found.get("templates", []):
            del template["toml"]
            template["file"] = _file(template)
        found.get("sequence", {}).pop("toml", None)
        return run.summary(pause) | {
            "dataset": self.plan.name,
            "tunes": run.store.identity["tunes"],
            "splits": {name: len(getattr(splits, name)) for name in ("training", "validation", "test")},
            "tasks": len(splits.test),
            "finished": len(rows),
            "solved": sum(row["solved"] for row in rows),
            "errors": sum(bool(row["error"] or row["default"]["error"]) for row in rows),
            **found,
            **by_origin(self.plan.origins, rows),
            **self._sent_settings(run.store, found),
            "word_data": run.store.identity.get("word data"),
        }

    def _sent_settings(self, store: RunStore, found: Record) -> Record:
        """For a user's own prompt, the request fields with which the winner was measured."""
        if not (found and isinstance(self.plan.job, LabelledPlan)):
            return {}
        winner = next(one for one in store.individuals(SCOPE) if one.number == found["winner"])
        return {"sent_settings": sent_settings(store, self.plan.settings, winner.prompt)}

    def files(self, run: Run) -> Files:
        if (found := self.result(run.store, TUNING)) is None:
            return {}
        job = self.plan.job
        rows = job.with_data(found["rows"]) if isinstance(job, LabelledPlan) else found["rows"]
        files: dict[str, Iterable[str]] = {"tasks.jsonl": (json.dumps(row) + "\n" for row in rows)}
        for template in found["templates"]:
            files[_file(template)] = [template["toml"]]
            for role, name in _ROLES.items():
                if template["number"] == found.get(role):
                    files[name] = [template["toml"]]
        if isinstance(job, LabelledPlan):
            sent = self._sent_settings(run.store, found)["sent_settings"]
            files |= job.shipped("".join(files[_ROLES["winner"]]), sent, run.store)
        if "sequence" in found:
            files[_ROLES["winner"]] = [found["sequence"]["toml"]]
        return files

    def scores(self, result: Record) -> list[TaskScore]:
        def counts(default: Record) -> dict[str, int]:
            return {"default_solved": int(default["solved"]), "default_tokens": default["tokens"]}

        rows = result["rows"]
        return [
            TaskScore(r["task_id"], r["solved"], r["tokens"], r["error"], counts(r["default"])) for r in rows
        ]


def recorded_in(store: RunStore, tuner: Tuner, watcher: Watcher) -> Tuner:
    """Return the tuner, with its individuals recorded in the run and its progress told to the watcher."""
    default = tuner.trials.evaluator.genome.default

    def record(individuals: Sequence[Individual]) -> None:
        rows = (record_of(one, changes=differences(default, one.prompt)) for one in individuals)
        store.add_individuals(SCOPE, rows)

    return replace(tuner, memo=store.memo, note=partial(watcher.noted, ""), record=record)


def _price(settings: TuneSettings, store: RunStore) -> Price | None:
    """Return the price that the run began with, since a search that is run again must decide as it did."""

    def rates() -> list[float]:
        price = settings.price()
        return [price.input_per_million, price.output_per_million] if price else []

    found = store.memo("run", "price", rates)
    return Price(found[0], found[1]) if any(found) else None


def _file(template: Record) -> str:
    return f"templates-{template['number']}.toml"
