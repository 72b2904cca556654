"""The job of `epic eval`. An item is one prompt on one model, which meets every row."""

import json
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import replace
from functools import cached_property
from pathlib import Path
from statistics import fmean
from typing import Any, Self

from epic.core.calls import Model
from epic.core.errors import InputError, Paused
from epic.core.registry import lookup
from epic.models.reasoning import ThinkingLimits
from epic.runs.ending import Files
from epic.runs.invocation import Invocation
from epic.runs.job import FirstCalls, Job, Record
from epic.runs.pool import ResourcePool
from epic.runs.run import Run, default_folder
from epic.runs.settings import MAIN
from epic.runs.watcher import Watcher
from epic.store.run import RunStore
from epic.tune.evaluation.plan import Candidate, EvalPlan
from epic.tune.evaluation.scores import gain_over, row_scores, score_of
from epic.tune.evaluation.settings import EvalSettings, SeveralModels
from epic.tune.forecast import Calls, forecast
from epic.tune.labelled.workload import LabelledWorkload
from epic.tune.model_evaluator import ModelEvaluator
from epic.tune.settings import JUDGE
from epic.tune.sizing import search_size
from epic.tune.trials import Trials
from epic.tune.workload import Trial


class EvalJob(Job[EvalPlan]):
    SETTINGS = (SeveralModels, EvalSettings)
    ONE_SEARCH = True

    @classmethod
    def parse(cls, invocation: Invocation) -> Any:
        values = {"prompts": [invocation.source], **invocation.values}
        if values.get("model") is not None:
            names = list(dict.fromkeys(SeveralModels.parse({"model": values["model"]}).model))
            values |= {"model": next(iter(names), ""), "other_models": names[1:]}
        return replace(invocation, values=values).settings(EvalSettings)

    @classmethod
    def read(cls, source: str, settings: EvalSettings, pool: ResourcePool, out: Path | None = None) -> Self:
        return cls(EvalPlan.read(settings), pool, out)

    @classmethod
    def recorded(cls, store: RunStore, pool: ResourcePool, **changes: Any) -> Self:
        return cls(EvalPlan.recorded(store, **changes), pool)

    def default_folder(self, identity: Mapping[str, Any]) -> Path:
        return default_folder(f"{Path(self.plan.name).stem}-eval", identity)

    def items(self) -> list[str]:
        return list(self._candidates)

    @cached_property
    def first_calls(self) -> FirstCalls:
        if not self.plan.settings.budget().capped:
            return FirstCalls()
        workload = self._unrecorded(self._candidates["1"], self.model)
        return FirstCalls(workload.requests(workload.default, next(iter(self.plan.groups)), self.model))

    def estimate(self) -> dict[str, Any]:
        settings, rows, calls = self.plan.settings, list(self.plan.groups), []
        judge = settings.roles()[self._judges_role]
        for candidate in self._candidates.values():
            model = self.pool.model(candidate.spec)
            each = search_size(self._unrecorded(candidate, model), rows, model, None).default
            calls.append(Calls(candidate.spec, model, len(rows), each))
            if (judging := candidate.prompt.judging(each, model)).total:
                calls.append(Calls(judge, self.pool.model(judge), len(rows), judging))
        seconds = sum(one.seconds(min(settings.workers, len(rows))) for one in calls)
        return {"tasks": len(rows), "noun": "row", **forecast(calls, seconds, exact_count=True)}

    def work_through(self, items: Sequence[Any], work: Callable[[Any], None], run: Run) -> Paused | None:
        """One prompt's rows keep all the workers busy, and share a cached prefix."""
        return run.work_through(items, work, 1, self.pool.close)

    def run(self, item: str, run: Run, watcher: Watcher) -> Record:
        settings, (prompt, spec) = self.plan.settings, self._candidates[item]
        store, limits = run.store.within(f"candidate {item}"), ThinkingLimits.of(dict(settings))
        gateway, judge = (
            run.gateway_for(role).within(store.ledger, settings.seed, limits)
            for role in (settings.role_of(spec), self._judges_role)
        )
        workload = prompt.workload(self.plan.splits, gateway.account("traits"), store, judge.account)
        evaluator = ModelEvaluator(workload, Run(store, gateways={MAIN: gateway}), settings.workers)
        trials = Trials(evaluator, lookup("fitness", "blend"))
        [results] = trials.results([workload.default], list(self.plan.groups))
        if all(trial.error and not trial.answer for trial in results):
            raise InputError(f"Every row for {prompt.name} ended in an error. The first: {results[0].error}")
        return {"rows": list(map(_row, results))}

    def work(self, item: str, run: Run, watcher: Watcher) -> None:
        prompt, spec = self._candidates[item]
        result = self.run(item, run, watcher)
        run.store.put("result", item, result)
        watcher.noted(
            "", f"{prompt.name} on {spec.model} scores {fmean(row_scores(result['rows'])):.1%}", False
        )

    def summarise(self, run: Run, pause: Paused | None) -> dict[str, Any]:
        results, groups = self._finished_rows(run.store), list(self.plan.groups.values())
        prompts: list[Record] = []
        for item, rows in results.items():
            score, interval = score_of(rows, groups)
            gain = gain_over(results["1"], rows, groups) if item != "1" and "1" in results else None
            prompt, spec = self._candidates[item]
            named = {"prompt": prompt.name, "model": spec.model}
            prompts.append(
                named | {"score": score, "interval": interval, "gain": gain} | self._costs(item, rows)
            )
        threshold = self.plan.settings.threshold
        is_checked = threshold is not None and len(results) == len(self._candidates)
        return run.summary(pause) | {
            "dataset": self.plan.name,
            "rows": len(groups),
            "tasks": len(self._candidates),
            "finished": len(results),
            "prompts": prompts,
            "threshold": threshold,
            "passed": all(one["score"] >= threshold for one in prompts) if is_checked else None,
        }

    def files(self, run: Run) -> Files:
        results = self._finished_rows(run.store)

        def lines() -> Iterator[str]:
            for position, row in enumerate(self.plan.prompts[0].rows):
                own = [rows[position] for rows in results.values()]
                yield (
                    json.dumps({"task_id": row.id, "input": row.values, "label": row.label, "prompts": own})
                    + "\n"
                )

        return {"tasks.jsonl": lines()}

    @cached_property
    def _candidates(self) -> dict[str, Candidate]:
        return {str(number): one for number, one in enumerate(self.plan.candidates(), 1)}

    @property
    def _judges_role(self) -> str:
        """One model grades every reply, so that the scores can be compared."""
        return JUDGE if self.plan.settings.judge else MAIN

    def _unrecorded(self, candidate: Candidate, model: Model) -> LabelledWorkload:
        return candidate.prompt.workload(self.plan.splits, model, None)

    def _finished_rows(self, store: RunStore) -> dict[str, list[Record]]:
        results = {item: self.result(store, item) for item in self._candidates}
        return {item: result["rows"] for item, result in results.items() if result}

    def _costs(self, item: str, rows: Sequence[Record]) -> Record:
        """A call is priced as if nothing were cached, and without its judge."""
        price = self._candidates[item].spec.price()
        trials = [Trial(tokens=row["tokens"], output_tokens=row["output_tokens"]) for row in rows]
        return {
            "errors": sum(bool(row["error"]) for row in rows),
            "tokens_per_call": fmean(trial.tokens for trial in trials),
            "usd_per_call": fmean(trial.usd(price) for trial in trials) if price else None,
        }


def _row(trial: Trial) -> Record:
    return {
        "score": float(trial.worth),
        "reply": trial.answer,
        "error": trial.error,
        "tokens": trial.tokens,
        "output_tokens": trial.output_tokens,
        "class": trial.label,
        "named": trial.named,
    }
