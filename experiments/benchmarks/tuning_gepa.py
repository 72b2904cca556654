"""GEPA as a rival tuner, through `optimize_anything` with its default settings.

It gets the same models, splits, trials and allowance, and may change the default's wording and settings.
A proposal that would be invalid is mended, and a trial that it repeats is counted once.
"""

import itertools
import re
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from importlib import import_module
from typing import Any

from epic.core.calls import Message, ModelClient, Request
from epic.core.errors import AllowanceSpent, TaskError
from epic.core.prompt import Prompt, Value
from epic.core.seeds import derive_seed
from epic.experiments.benchmarks.tuning_rival import Contest
from epic.operators.structure import base_name, differences
from epic.runs.rendering import PLACEHOLDER
from epic.tune import evidence
from epic.tune.workload import Workload

_OBJECTIVE = (
    "Improve one part of a prompt template, so that a small model solves more cases for fewer tokens."
)
_BACKGROUND = "Keep the placeholders in braces. A setting must stay one number or word."
_REPLY_TOKENS = 400
_REFUSED = -1.0
Parts = dict[str, str]
Scored = tuple[float, dict[str, Any]]


def run_gepa(
    parts: Parts,
    evaluate: Callable[[Sequence[tuple[Parts, Any]]], list[Scored]],
    client: Callable[[], ModelClient],
    splits: tuple[Sequence[Any], Sequence[Any]],
    seed: int,
    background: str = _BACKGROUND,
) -> tuple[Any, int]:
    """Run GEPA until a call raises AllowanceSpent.

    Args:
        parts: The texts to start from.
        evaluate: Returns a score and what reflection may read, for each pair of parts and item.
        client: Returns the model for the next reflection.
        splits: The training items and the validation items.
        seed: For GEPA's choices and the reflections.
        background: What GEPA's reflection is told about the parts.

    Returns:
        GEPA's result, and the number of reflections.
    """
    api = import_module("gepa.optimize_anything")
    reflections, refused = itertools.count(), False

    def metered(pairs: Sequence[tuple[Parts, Any]]) -> list[Scored]:
        nonlocal refused
        try:
            return evaluate(pairs)
        except AllowanceSpent:
            refused = True
            return [(_REFUSED, {})] * len(pairs)

    def reflect(prompt: str) -> str:
        nonlocal refused
        model = client()
        start, stop = ("```\n", ("```",)) if model.can_prefill else ("", ())
        chance = derive_seed(seed, next(reflections))
        try:
            reply = model.ask(
                Request((Message("user", prompt),), _REPLY_TOKENS, 0.8, 1, chance, start, stop), "rewrite"
            )
        except (AllowanceSpent, TaskError) as error:
            refused = isinstance(error, AllowanceSpent)
            return ""
        return start + reply.samples[0].text

    result = api.optimize_anything(
        parts,
        batch_evaluator=metered,
        dataset=splits[0],
        valset=splits[1],
        objective=_OBJECTIVE,
        background=background,
        config=api.GEPAConfig(
            engine=api.EngineConfig(seed=seed, max_candidate_proposals=10_000),
            reflection=api.ReflectionConfig(reflection_lm=reflect),
            stop_callbacks=lambda _: refused,
        ),
    )
    return result, next(reflections)


def gepa(contest: Contest) -> dict[str, Any]:
    tuner, workload, validation = contest.tuner, contest.workload, contest.validation
    trials = tuner.trials
    trials.allowance = tuner.allowance
    default = trials.score(trials.results([workload.default], validation)[0])
    # GEPA adds scores up, so it gets the slope of EPiC's fitness at the default template.
    token_price = (
        tuner.settings.token_weight * default.evidence["progress"] / -default.objectives["neg_tokens"]
    )

    def evaluate(pairs: Sequence[tuple[Parts, str]]) -> list[Scored]:
        wanted = [(_template(candidate, workload), item) for candidate, item in pairs]
        trials.run(wanted)
        return [
            (
                t.progress - token_price * trials.cost(t),
                {"solved": t.solved, "tokens": t.tokens, "failure": t.wrong},
            )
            for t in map(trials.known.__getitem__, wanted)
        ]

    def client() -> ModelClient:
        trials.limit_reflection()
        assert trials.reflection
        return trials.reflection

    # It takes the parts in turn, so one that has no words or cannot matter would waste its reflections.
    worded = (s for s in workload.default.sections if PLACEHOLDER.sub("", s.text).strip())
    settings = {n: str(v) for n, v in workload.default.settings if base_name(n) in workload.genome.choices}
    settings.pop("max_tokens", None)
    parts = {section.name: section.text for section in worded} | settings
    result, reflections = run_gepa(
        parts, evaluate, client, (tuner.splits.training, validation), tuner.settings.seed
    )
    chosen = _template(result.best_candidate, workload)
    changes = differences(workload.default, chosen)
    spent, cost, trials.allowance = trials.usage.total, trials.total_cost(), float("inf")
    return {
        "winner": result.best_idx,
        "templates": [{"number": result.best_idx, "changes": changes, "toml": workload.to_toml(chosen)}],
        "rival": {"reflections": reflections, "validation_scores": result.val_aggregate_scores},
        "tuning_tokens": spent,
        # Not `tuner.examine`, which would replace a choice that the test shows to be harmful.
        **evidence.on_test_split(trials, [chosen], tuner.splits, cost, tuner.settings.seed),
    }


def _template(candidate: Mapping[str, str], workload: Workload) -> Prompt:
    """Each part that GEPA wrote replaces the default's, if the template stays valid."""
    template = workload.default
    for section in template.sections:
        changed = template.with_text(
            section.name, _mended(candidate.get(section.name, section.text), section.text)
        )
        template = changed if workload.accepts(changed) else template
    for name, old in template.settings:
        new = (
            _value(candidate[name], old, workload.genome.choices[base_name(name)])
            if name in candidate
            else old
        )
        changed = replace(template, settings=tuple((dict(template.settings) | {name: new}).items()))
        template = changed if workload.accepts(changed) else template
    return template


def _mended(text: str, original: str) -> str:
    """With the original's placeholders, and no others."""
    slots = PLACEHOLDER.findall(original)
    text = PLACEHOLDER.sub(lambda found: found[0] if found[1] in slots else "", text)
    return text + "".join(f"\n{{{slot}}}" for slot in slots if f"{{{slot}}}" not in text)


def _value(text: str, old: Value, choices: Sequence[Value]) -> Value:
    if isinstance(old, str | bool):
        return next((choice for choice in choices if str(choice).lower() in text.lower()), old)
    found = re.search(r"\d{1,4}(\.\d+)?", text)
    return type(old)(float(found[0])) if found else old
