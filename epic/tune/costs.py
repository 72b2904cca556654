"""What a tuning may cost, worked out without a call."""

from collections.abc import Sequence
from statistics import fmean
from typing import Any

from epic.core.calls import Model, Request, Usage
from epic.core.errors import InputError
from epic.models.account import SHORTEST_REPLY
from epic.runs.job import FirstCalls
from epic.runs.pool import ResourcePool
from epic.runs.settings import MAIN
from epic.tune.forecast import Calls, forecast, thinking_tokens
from epic.tune.labelled.plan import LabelledPlan
from epic.tune.model_evaluator import most_tokens
from epic.tune.plan import TunePlan
from epic.tune.race import FIRST_ITEMS, ROUNDS, generation_trials
from epic.tune.settings import JUDGE, TuneSettings
from epic.tune.sizing import (
    SearchSize,
    default_allowance,
    least_allowance,
    sample_requests,
    search_size,
    whole_search,
)
from epic.tune.sources import BUGS_A_PROJECT
from epic.tune.splits import SHARES
from epic.tune.verdict import NOUNS
from epic.tune.workload import WholeSearches, Workload

_REFLECTIONS, _REFLECTION = 2, Usage(500, 50)
"""The reflections in a usual generation, and the usage of one."""
_ALLOWANCE_USED = 0.85
_FEWEST_VALIDATED = 8
_SPLITS = ("training", "validation", "test")
_REPAIR_CALL, _REPORT_CALLS = Usage(1200, 150), 6
"""A usual call to repair a project, and the calls of a trial from a bug report: three plans and patches."""


def first_calls(plan: TunePlan, pool: ResourcePool) -> FirstCalls:
    """Return one generation's calls. An allowance with no room for them and their validation is refused."""
    settings, splits = plan.settings, plan.splits
    if settings.without_model or (settings.allowance is None and not settings.budget().capped):
        return FirstCalls()
    model = pool.model(settings)
    with plan.workload(model, None, pool) as workload:
        trials = sample_requests(workload, workload.default, splits.training, model)
    shortest = _shortest(trials, model)
    count = min(FIRST_ITEMS + generation_trials(0), (1 + settings.population_size) * len(splits.training))
    validating = 2 * min(_FEWEST_VALIDATED, len(splits.validation))
    need = (count + validating) * shortest.total + 2 * max(most_tokens(one, model) for one in trials)
    if settings.allowance is not None and settings.allowance < need:
        raise InputError(
            f"--allowance {settings.allowance} does not cover one generation and its validation, which take "
            f"{need:,} tokens or more. Raise it, or lower --limit."
        )
    return FirstCalls(trials[0][:1], [shortest] * (count - 1))


def estimate(plan: TunePlan, pool: ResourcePool) -> dict[str, Any]:
    """Return the splits, and ranges for the calls, cost and time of the search, validation and the test."""
    settings, splits = plan.settings, plan.splits
    shape = {
        "tasks": len(splits.groups),
        "noun": NOUNS.get(plan.job.identity()["job"], "task"),
        "splits": {name: len(getattr(splits, name)) for name in _SPLITS},
        "cross_validates": plan.cross_validates,
    }
    if settings.without_model:
        return shape | {"tokens": [0, 0], "usd": None, "basis": "A recorded table needs no model."}
    model = pool.models(settings)[MAIN]
    with plan.workload(model, None, pool) as workload:
        size = search_size(workload, splits.training, model, settings.allowance)
        per_trial = _calls_per_trial(workload, splits.training, model, size.default)
    judging = plan.job.judging(size.typical, model) if isinstance(plan.job, LabelledPlan) else None
    return _estimate(shape, settings, pool, size, per_trial, judging)


def project_estimate(settings: TuneSettings, pool: ResourcePool) -> dict[str, Any]:
    """Return what `estimate` would, from assumed sizes, since making the project's bugs takes minutes."""
    count = settings.limit or BUGS_A_PROJECT
    splits = {name: round(share * count) for name, share in zip(_SPLITS, SHARES, strict=True)}
    shape = {"tasks": count, "noun": NOUNS["repair"], "splits": splits, "cross_validates": False}
    trial = whole_search(_REPAIR_CALL, settings.bug_allowance)
    if settings.calls or settings.for_reports:
        trial = sum([_REPAIR_CALL] * (settings.calls or _REPORT_CALLS), Usage())
    size = SearchSize(int(default_allowance(splits["training"], trial.total)), trial, trial)
    found = _estimate(shape, settings, pool, size, trial.prompt_tokens / _REPAIR_CALL.prompt_tokens)
    assumed = (
        f"No bug was made, so it assumes {count:,} of them, with prompts of {_REPAIR_CALL.prompt_tokens:,} "
        "tokens. For the project's own sizes, give the file that `epic bugs` makes."
    )
    return found | {"basis": f"{found['basis']} {assumed}"}


def _estimate(
    shape: dict[str, Any],
    settings: TuneSettings,
    pool: ResourcePool,
    size: SearchSize,
    per_trial: float,
    judging: Usage | None = None,
) -> dict[str, Any]:
    """`per_trial` is the calls of a trial. `judging` is the judge's part of one, for a user's own prompt."""
    specs, models = settings.roles(), pool.models(settings)
    training, validation, test = (shape["splits"][name] for name in _SPLITS)
    trial_tokens = size.typical.total + per_trial * thinking_tokens(specs[MAIN], models[MAIN])
    # As in the tuner, a default allowance grows if trials are much longer than their prompts suggest.
    stretched = least_allowance(training, trial_tokens)
    allowance = settings.allowance or round(max(size.allowance, stretched))
    generation = generation_trials(allowance / trial_tokens)
    # Settling the lead and testing the winner's changes take about as much as four generations.
    wanted = (settings.generations + 4) * generation * (3 if shape["cross_validates"] else 1)
    searched = min(wanted + 2 * validation, _ALLOWANCE_USED * allowance / trial_tokens)

    def calls(role: str, count: float, usage: Usage, parts: float = 1) -> Calls:
        each = Usage(round(usage.prompt_tokens / parts), round(usage.output_tokens / parts))
        return Calls(specs[role], models[role], count * parts, each)

    trials = [
        calls(MAIN, searched + test, size.typical, per_trial),
        calls(MAIN, test, size.default, per_trial),
    ]
    if judging:
        trials.append(calls(JUDGE if settings.judge else MAIN, searched + 2 * test, judging))
    reflecting = "reflect" not in settings.without
    reflections = calls(
        settings.reflecting_role, reflecting * _REFLECTIONS * searched / generation, _REFLECTION
    )
    # A round's trials run side by side, and reflections one at a time.
    at_once = min(settings.workers, generation // ROUNDS)
    seconds = sum(one.seconds(at_once) for one in trials if one.each.total) + reflections.seconds(1)
    found = forecast([*trials, reflections], seconds)
    tests = "" if judging else " Running the tests takes further time."
    basis = f"That is the search, which --allowance sizes, and the test. {found['basis']}{tests}"
    return shape | found | {"allowance": allowance, "basis": basis}


def _calls_per_trial(workload: Workload, training: Sequence[str], model: Model, trial: Usage) -> float:
    """Each of a trial's calls is taken to be made half as often as the one before, as its size assumes."""
    sampled = sample_requests(workload, workload.default, training, model)
    if isinstance(workload, WholeSearches):
        return max(1.0, trial.prompt_tokens / fmean(model.count(requests[0]) for requests in sampled))
    return fmean(2 - 0.5 ** (len(requests) - 1) for requests in sampled)


def _shortest(trials: Sequence[list[Request]], model: Model) -> Usage:
    """Return the usage of a trial that makes one call and gets short replies."""
    prompt = fmean(sum(map(model.count, requests[:1])) for requests in trials)
    output = fmean(sum(r.n * (SHORTEST_REPLY // 2) for r in requests[:1]) for requests in trials)
    return Usage(round(prompt), round(output))
