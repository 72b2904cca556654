"""What a study's finished cells show, and what they cannot."""

from collections.abc import Sequence
from math import ceil, floor
from statistics import fmean
from typing import Any

from epic.experiments.sweep import sensitivity
from epic.experiments.sweep.layout import TASKS, Layout
from epic.experiments.sweep.scores import (
    LEVEL,
    MEASURES,
    Scores,
    by_seed_and_task,
    completed,
    margins,
    pooled,
    repeats,
    shared,
    task_count,
)
from epic.stats import significance
from epic.stats.intervals import mean_interval, paired_difference, wilson
from epic.stats.seeds_and_items import difference_over_seeds_and_items
from epic.stats.spread import describe

_TESTS = ("paired_p", "wilcoxon_p", "mann_whitney_p", "bartlett_p")
_BY_TASK, _BY_SEED, _BY_BOTH = "task", "seed", "seed and task"


class Findings:
    def __init__(self, layout: Layout, scores: dict[str, Scores]) -> None:
        self._layout, self._scores = layout, scores
        self._tasks = {setting.label: setting.value(TASKS) for setting in layout.settings}
        self._described: dict[tuple[str, ...], dict[str, Any]] = {}
        self._compared: dict[tuple[tuple[str, ...], ...], dict[str, Any] | None] = {}

    def all(self) -> dict[str, Any]:
        pairs = [(one.label, self._layout.reference_for(one).label) for one in self._layout.settings]
        versus = [self._versus([own], [other]) if own != other else None for own, other in pairs]
        references = list(dict.fromkeys(other for _, other in pairs))
        _judge(versus)
        settings = [
            {"setting": s.label, "changes": s.changes, **self._describe([s.label]), "versus": comparison}
            for s, comparison in zip(self._layout.settings, versus, strict=True)
        ]
        reference = "the first setting on the same tasks" if references[1:] else references[0]
        return {"reference": reference, "settings": settings, "factors": self._factors()}

    def _factors(self) -> list[dict[str, Any]]:
        """Ranked by effect: the gap between a factor's best and worst value."""
        factors: list[dict[str, Any]] = []
        for factor in self._layout.factors:
            levels = [
                one | self._describe(one["settings"]) | {"versus": None} for one in self._usable(factor)
            ]
            factors.append({"name": factor["name"], "levels": levels})
        if self._layout.design == "sobol":
            effects = sensitivity.effects(self._layout, self._scores)
            factors = [factor | effects[factor["name"]] for factor in factors]
        else:
            self._compare_levels(factors)
        return sorted(factors, key=lambda factor: [-round(factor["effect"][m] or 0, 9) for m in MEASURES])

    def _compare_levels(self, factors: list[dict[str, Any]]) -> None:
        """Test each level against its factor's first. That is fair only where the other factors are equal."""
        for factor in factors:
            first, *others = factor["levels"]
            for level in others:
                level["versus"] = self._versus(level["settings"], first["settings"])
        _judge([level["versus"] for factor in factors for level in factor["levels"]])
        for factor in factors:
            versus = [level["versus"] for level in factor["levels"] if level["versus"]]
            gaps = {m: [0.0, *(one[m]["difference"] or 0.0 for one in versus)] for m in MEASURES}
            factor["effect"] = {m: max(gaps[m]) - min(gaps[m]) if versus else None for m in MEASURES}
            factor["told_apart"] = {m: any(one[m]["told_apart"] for one in versus) for m in MEASURES}

    def _usable(self, factor: dict[str, Any]) -> list[dict[str, Any]]:
        """Its levels, without the settings that have no figures. A grid stays balanced."""
        others = {
            setting.label: [setting.value(name) for name in self._layout.columns if name != factor["name"]]
            for setting in (self._layout.settings if self._layout.design == "grid" else ())
        }
        kept = [[label for label in level["settings"] if self._scores[label]] for level in factor["levels"]]
        if others and any(kept):
            everywhere = set.intersection(
                *({repr(others[one]) for one in labels} for labels in kept if labels)
            )
            kept = [[one for one in labels if repr(others[one]) in everywhere] for labels in kept]
        return [
            level | {"settings": labels or level["settings"]}
            for level, labels in zip(factor["levels"], kept, strict=True)
        ]

    def _describe(self, labels: Sequence[str]) -> dict[str, Any]:
        if (key := tuple(labels)) not in self._described:
            scores = self._pool(labels)
            figures: dict[str, Any] = {
                "seeds": len(scores),
                "tasks": task_count(scores),
                "cut_short": sum(one.cut_short for cell in scores.values() for one in cell.values()),
                **dict.fromkeys(MEASURES),
            }
            for measure in MEASURES if scores else ():
                by_seed, by_task = margins(scores, measure)
                trials = by_task if len(by_task) > 1 or repeats(scores) else by_seed
                interval = _share_interval(trials) if measure == "solved" else mean_interval(by_task)
                if interval and self._layout.job == "tune":
                    interval = _widened_for_seeds(interval, scores, measure)
                figures[measure] = {**describe(by_seed), "task_interval": interval and list(interval)}
            self._described[key] = figures
        return self._described[key]

    def _versus(self, labels: Sequence[str], reference: Sequence[str]) -> dict[str, Any] | None:
        """A copy, since each family of comparisons has its own correction."""
        if (key := (tuple(labels), tuple(reference))) not in self._compared:
            ours, theirs = self._pool(labels), self._pool(reference)
            self._compared[key] = _compare(ours, theirs, tunings=self._layout.job == "tune")
        found = self._compared[key]
        return found and found | {measure: dict(found[measure]) for measure in MEASURES}

    def _pool(self, labels: Sequence[str]) -> Scores:
        """Settings on the same tasks are averaged, and those on other tasks are added."""
        by_tasks: dict[str | None, list[Scores]] = {}
        for label in labels:
            by_tasks.setdefault(self._tasks[label], []).append(self._scores[label])
        joined: Scores = {}
        for name, parts in by_tasks.items():
            for seed, cell in pooled(parts).items():
                joined.setdefault(seed, {}).update({f"{name} {task}": one for task, one in cell.items()})
        return joined


def _share_interval(trials: list[float]) -> tuple[float, float]:
    """Wilson's, since a bootstrap claims certainty when all tasks pass. More seeds are not more tasks."""
    solved = round(sum(trials), 9)
    return wilson(floor(solved), len(trials))[0], wilson(ceil(solved), len(trials))[1]


def _widened_for_seeds(interval: tuple[float, float], scores: Scores, measure: str) -> tuple[float, float]:
    """Another seed finds another prompt, which an interval over the tasks does not cover."""
    own = by_seed_and_task(scores, measure)
    found = difference_over_seeds_and_items(own, {seed: dict.fromkeys(own[seed], 0.0) for seed in own})
    if found is None:
        return interval
    low, high = min(interval[0], found.low), max(interval[1], found.high)
    return max(0.0, low), min(1.0, high) if measure == "solved" else high


def _compare(ours: Scores, theirs: Scores, *, tunings: bool) -> dict[str, Any] | None:
    ours, theirs = shared([ours, theirs])
    if not ours:
        return None
    # One tuning decides all of its tasks. A project has one bug, so there only the seeds repeat.
    paired_by = _BY_BOTH if tunings else _BY_TASK if task_count(ours) > 1 else _BY_SEED
    our_costs, their_costs = shared([completed(ours), completed(theirs)])
    return {
        "seeds": len(ours),
        "tasks": task_count(ours),
        "paired_by": paired_by,
        "solved": _test(ours, theirs, "solved", paired_by),
        "tokens": _test(our_costs, their_costs, "tokens", paired_by),
    }


def _test(ours: Scores, theirs: Scores, measure: str, paired_by: str) -> dict[str, Any]:
    if not ours:
        return dict.fromkeys(("difference", "interval", *_TESTS))
    (a_seeds, a_tasks), (b_seeds, b_tasks) = margins(ours, measure), margins(theirs, measure)
    copies = repeats(ours), repeats(theirs)
    if all(copies):
        a_seeds, b_seeds = a_seeds[:1], b_seeds[:1]
    if paired_by == _BY_BOTH:
        both = difference_over_seeds_and_items(*(by_seed_and_task(side, measure) for side in (ours, theirs)))
        difference = fmean(a_seeds) - fmean(b_seeds)
        interval, p = ([both.low, both.high], both.p) if both else (None, None)
    else:
        a, b = (a_tasks, b_tasks) if paired_by == _BY_TASK else (a_seeds, b_seeds)
        difference, low, high = paired_difference(a, b, seed=0)
        interval, p = [low, high] if len(a) > 1 else None, significance.paired(a, b)
    return {
        "difference": round(difference, 12) or 0.0,  # Or a tie could be shown as -0.0.
        "interval": interval,
        "paired_p": p,
        "wilcoxon_p": significance.wilcoxon(a_seeds, b_seeds),
        "mann_whitney_p": None if any(copies) else significance.mann_whitney(a_seeds, b_seeds),
        "bartlett_p": significance.bartlett(a_seeds, b_seeds),
    }


def _judge(comparisons: Sequence[dict[str, Any] | None]) -> None:
    """Add Holm's correction of each test over these comparisons, and the verdict."""
    for measure in MEASURES:
        family = [comparison[measure] for comparison in comparisons if comparison]
        for test in _TESTS:
            for one, corrected in zip(family, significance.holm([one[test] for one in family]), strict=True):
                one[f"{test}_holm"] = corrected
        for one in family:
            one["told_apart"] = one["paired_p_holm"] is not None and one["paired_p_holm"] < LEVEL
            one["verdict"] = (
                ("more" if one["difference"] > 0 else "fewer") if one["told_apart"] else "cannot tell"
            )
