"""Which factors of a Sobol study matter. Its levels are not balanced, so a regression separates them."""

from collections.abc import Mapping, Sequence
from math import inf, sqrt
from statistics import fmean
from typing import TYPE_CHECKING, Any

from epic.experiments.sweep.layout import Layout
from epic.experiments.sweep.scores import LEVEL, MEASURES, Scores, completed, margins, shared
from epic.stats.significance import holm

if TYPE_CHECKING:
    from epic.stats.additive import Response

_FIELDS = ("effect", "effect_interval", "effect_p", "effect_p_holm", "response")


def effects(layout: Layout, scores: Mapping[str, Scores]) -> dict[str, dict[str, Any]]:
    """Estimate each factor's effect with the others accounted for.

    Args:
        layout: The study. Settings from its `[[cells]]` are no part of the sample, and are left out.
        scores: The finished cells of each setting, by its label.

    Returns:
        For each factor's name, the fields that `summary.json` has for it. Each field has an entry for each
        measure, which is None if too few settings have finished to separate the factors.
    """
    found: dict[str, dict[str, Any]] = {
        factor["name"]: {field: dict.fromkeys(MEASURES) for field in (*_FIELDS, "told_apart")}
        for factor in layout.factors
    }
    for measure in MEASURES:
        usable = {label: _usable(own, measure) for label, own in scores.items()}
        fitted = _fit(layout, {label: own for label, own in usable.items() if own}, measure)
        for name, fields in fitted.items():
            for field, value in fields.items():
                found[name][field][measure] = value
        corrected = holm([own["effect_p"][measure] for own in found.values()])
        for own, p in zip(found.values(), corrected, strict=True):
            own["effect_p_holm"][measure], own["told_apart"][measure] = p, p is not None and p < LEVEL
    return found


def _usable(scores: Scores, measure: str) -> Scores:
    kept = completed(scores) if measure == "tokens" else scores
    return {seed: cell for seed, cell in kept.items() if cell}


def _fit(layout: Layout, scores: Mapping[str, Scores], measure: str) -> dict[str, dict[str, Any]]:
    from epic.stats.additive import Factor, responses  # NumPy and SciPy are slow to import.

    sampled = {label for level in layout.factors[0]["levels"] for label in level["settings"]}
    settings = [one for one in layout.settings if one.label in sampled and one.label in scores]
    factors = {}
    for factor in layout.factors:
        levels = {label: level["value"] for level in factor["levels"] for label in level["settings"]}
        values = [one.value(factor["name"]) for one in settings]
        # A range's levels are bands, named by texts, while its settings have numbers.
        is_range = all(type(value) in (int, float) for value in values) and all(
            isinstance(level, str) for level in levels.values()
        )
        values = values if is_range else [levels[one.label] for one in settings]
        if len(set(values)) > 1:
            factors[factor["name"]] = Factor(values, is_range)
    own = [scores[one.label] for one in settings]
    means = [fmean(margins(one, measure)[0]) for one in own]
    fitted = responses(list(factors.values()), means) if factors else None
    if fitted is None:
        return {}
    by_task = [margins(part, measure)[1] for part in shared(own) if part]
    return {name: _fields(response, by_task, measure) for name, response in zip(factors, fitted, strict=True)}


def _fields(response: "Response", by_task: Sequence[Sequence[float]], measure: str) -> dict[str, Any]:
    """`by_task` has each setting's mean on each of the tasks that all settings share."""
    import numpy as np
    from scipy import stats

    margin, p = response.margin, response.p
    # All settings meet the same tasks, so the residuals cannot show that an effect rests on a few of those.
    if by_task and len(by_task[0]) > 1:
        each = response.weights @ np.array(by_task)
        error, freedom = float(each.std(ddof=1)) / sqrt(len(each)), len(each) - 1
        if error:
            margin = max(margin, error * float(stats.t.ppf(1 - LEVEL / 2, freedom)))
            p = max(p, 2 * float(stats.t.sf(response.effect / error, freedom)))
    most = 1.0 if measure == "solved" else inf  # A fitted curve does not know that a share has bounds.
    effect = min(most, round(response.effect, 9)) or 0.0
    return {
        "effect": effect,
        "effect_interval": [round(max(-most, effect - margin), 9), round(min(most, effect + margin), 9)],
        "effect_p": p,
        "response": [point._asdict() for point in response.points],
    }
