"""DSPy's MIPROv2 as a rival tuner for labelled data, with `auto="light"` and no summary of the data.

That summary takes up to eleven long calls, which a small allowance needs for its trials.
MIPROv2 gets the same models, splits, metric and allowance as EPiC. A reply that lacks DSPy's field marks is
read whole, so that a small model is not failed for its format. Once the allowance is spent every reply is
empty, which leaves MIPROv2 with the best program that it has measured.
"""

import os
import threading
from collections.abc import Sequence
from importlib import import_module
from types import SimpleNamespace
from typing import Any

from epic.core.calls import Message, Request
from epic.core.errors import TaskError
from epic.core.seeds import derive_seed, digest
from epic.experiments.benchmarks.tuning_rival import Contest
from epic.runs.rendering import COLUMN, slots
from epic.runs.settings import MAIN
from epic.tune import evidence
from epic.tune.labelled.rows import LabelledRow
from epic.tune.labelled.workload import LabelledWorkload
from epic.tune.workload import Trial

_PROPOSAL_TOKENS = 400
_MARKS = 16
"""More tokens for a reply, since DSPy has it start with the name of its field."""


class _Meter:
    """Sends DSPy's calls through the run's gateway. A call that it repeats is counted once."""

    def __init__(self, contest: Contest) -> None:
        self.contest, self.allowance = contest, contest.tuner.allowance
        self.spent: dict[str, int] = {}
        self._lock = threading.Lock()

    def ask(self, role: str, request: Request) -> str:
        account = self.contest.account(role, scope := f"dspy {digest(role, request)[:16]}")
        with self._lock:
            most = self.spent.get(scope, account.count(request) + request.max_tokens)
            if scope not in self.spent and sum(self.spent.values()) + most > self.allowance:
                return ""
            self.spent[scope] = most
        try:
            text = account.ask(request, "dspy").samples[0].text
        except TaskError:
            text = ""
        with self._lock:
            self.spent[scope] = account.tokens
        return text


def mipro(contest: Contest) -> dict[str, Any]:
    os.environ["LITELLM_LOCAL_MODEL_COST_MAP"] = "True"  # Or importing it would fetch a price list.
    dspy = import_module("dspy")
    tuner, splits, workload = contest.tuner, contest.tuner.splits, contest.workload
    assert isinstance(workload, LabelledWorkload)
    meter, label, default = _Meter(contest), str(tuner.settings.label), workload.default
    names = list(workload.rows[splits.test[0]].values)
    instruction = " ".join(section.text for section in default.sections if not slots(section, COLUMN))
    program = dspy.Predict(dspy.Signature(f"{', '.join(names)} -> {label}", instruction))
    limit = int(dict(default.settings)["max_tokens"]) + _MARKS
    answering = _model(dspy, meter, MAIN, limit)

    def examples(items: Sequence[str]) -> list[Any]:
        rows = (workload.rows[item] for item in items)
        return [dspy.Example(**row.values, **{label: row.label}).with_inputs(*names) for row in rows]

    def metric(example: Any, prediction: Any, trace: object = None) -> float:
        return workload.scorer.grade(prediction[label], LabelledRow("", {}, example[label])).score

    with dspy.context(lm=answering, adapter=_forgiving_adapter(dspy)):
        optimizer = dspy.MIPROv2(
            metric,
            prompt_model=_model(dspy, meter, tuner.settings.reflecting_role, _PROPOSAL_TOKENS),
            task_model=answering,
            num_threads=tuner.settings.workers,
            seed=tuner.settings.seed + 1,  # It takes 0 for no seed.
        )
        best = optimizer.compile(
            program,
            trainset=examples(splits.training),
            valset=examples(contest.validation),
            data_aware_proposer=False,
        )
        tuning_tokens, meter.allowance = sum(meter.spent.values()), float("inf")
        scored = dspy.Evaluate(
            devset=examples(splits.test), metric=metric, num_threads=tuner.settings.workers
        )
        found = scored(best).results
    tokens = round((sum(meter.spent.values()) - tuning_tokens) / len(found))
    new = [Trial(score == 1, score, tokens, answer=reply[label], graded=True) for _, reply, score in found]
    outcome = tuner.examine([default])
    changes = [f"{len(best.demos)} examples", best.signature.instructions]
    return {
        "winner": 1,
        "templates": [{"number": 1, "changes": changes, "toml": ""}],
        "tuning_tokens": tuning_tokens,
        "rival": {"validation_scores": [log.get("full_eval_score") for log in best.trial_logs.values()]},
        "test": {"default": outcome["test"]["default"], "winner": evidence.totals(new)},
        "rows": [row | evidence.trial_row(trial) for row, trial in zip(outcome["rows"], new, strict=True)],
    }


def _model(dspy: Any, meter: _Meter, role: str, limit: int) -> Any:
    class Metered(dspy.BaseLM):  # type: ignore[misc]
        def forward(self, prompt: str = "", messages: Any = None, **given: Any) -> Any:
            options = self.kwargs | given
            chat = tuple(
                Message(m["role"], m["content"]) for m in messages or [{"role": "user", "content": prompt}]
            )
            seed = derive_seed(meter.contest.tuner.settings.seed, options.get("rollout_id"))
            text = meter.ask(role, Request(chat, limit, options["temperature"] or 0.0, 1, seed))
            choice = SimpleNamespace(message=SimpleNamespace(content=text or "-"), finish_reason="stop")
            return SimpleNamespace(choices=[choice], usage={}, model=role)

    return Metered(role, temperature=0.0, max_tokens=limit, cache=False)


def _forgiving_adapter(dspy: Any) -> Any:
    class Forgiving(dspy.ChatAdapter):  # type: ignore[misc]
        def parse(self, signature: Any, completion: str) -> Any:
            try:
                return super().parse(signature, completion)
            except dspy.utils.exceptions.AdapterParseError:
                return dict.fromkeys(signature.output_fields, completion.strip())

    return Forgiving(use_json_adapter_fallback=False)
