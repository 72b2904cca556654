"""Turns the calls that a job expects to make into a dry run's ranges of calls, tokens, dollars and time."""

from collections.abc import Sequence
from dataclasses import dataclass
from math import sqrt
from typing import Any

from epic.core.calls import Model, Usage
from epic.models.spec import ModelSpec

_SPREAD = sqrt(2.9)
"""The high end of a range over its middle, and its middle over its low end."""
_THINKING = {"minimal": 50, "low": 250, "high": 2500, "xhigh": 5000, "max": 5000}
_USUAL_THINKING = 800
"""The tokens that a reasoning model is assumed to think in each call. Nothing is called to find out."""
_ENDPOINT_DELAY, _ENDPOINT_RATE = 0.5, 60
"""An endpoint's assumed seconds before a reply begins, and its output tokens a second."""
_SMALL_RATES, _LARGE_RATES = (800, 80), (80, 8)
"""Prompt and output tokens a second on two cores, for an embedded model of about 360M and 3B parameters."""


@dataclass(frozen=True)
class Calls:
    """Some calls of one kind to one model."""

    spec: ModelSpec
    model: Model
    count: float
    each: Usage
    """A call's usage without thinking."""

    @property
    def thinking(self) -> int:
        return thinking_tokens(self.spec, self.model)

    @property
    def usage(self) -> Usage:
        return self.each + Usage(0, self.thinking)

    def seconds(self, at_once: int) -> float:
        """Return how long they take, if an endpoint gets `at_once` of them at a time."""
        usage = self.usage
        if not self.model.in_process:
            return self.count * (_ENDPOINT_DELAY + usage.output_tokens / _ENDPOINT_RATE) / at_once
        reading, writing = _SMALL_RATES if self.model.is_small else _LARGE_RATES
        return self.count * (usage.prompt_tokens / reading + usage.output_tokens / writing)


def thinking_tokens(spec: ModelSpec, model: Model) -> int:
    """Return the tokens that the model is assumed to think in a call, going by its name and its effort."""
    if not getattr(model, "reasoning_room", 0):
        return 0
    return _THINKING.get(spec.reasoning_effort or "", _USUAL_THINKING)


def forecast(calls: Sequence[Calls], seconds: float, *, exact_count: bool = False) -> dict[str, Any]:
    """Return the low and high ends of `calls`, `tokens`, `reasoning_tokens`, `usd` and `seconds`.

    Args:
        calls: All that the job is expected to ask.
        seconds: How long that is expected to take.
        exact_count: Whether the number of calls is known, so that only the replies' length is in doubt.

    Returns:
        Those ranges, and what they assume under `basis`. `usd` is None if a hosted model has no price.
    """
    calls = [one for one in calls if one.count and one.each.total]
    prices = [one.spec.price() for one in calls]
    is_priced = any(prices) and all(
        price or one.spec.embedded for one, price in zip(calls, prices, strict=True)
    )
    found: dict[str, Any] = {"calls": [], "tokens": [], "reasoning_tokens": [], "usd": [], "seconds": []}
    for factor in (1 / _SPREAD, _SPREAD):
        more_calls, longer = (1.0, factor) if exact_count else (factor, 1.0)
        counts = [more_calls * one.count for one in calls]
        usages = [Usage(one.usage.prompt_tokens, round(longer * one.usage.output_tokens)) for one in calls]
        rows = list(zip(counts, usages, prices, strict=True))
        found["calls"].append(round(sum(counts)))
        found["tokens"].append(round(sum(count * usage.total for count, usage, _ in rows)))
        found["usd"].append(sum(count * price.cost(usage) for count, usage, price in rows if price))
        found["reasoning_tokens"].append(round(factor * sum(one.count * one.thinking for one in calls)))
        found["seconds"].append(round(factor * seconds))
    return found | {"usd": found["usd"] if is_priced else None, "basis": _assumptions(calls)}


def _assumptions(calls: Sequence[Calls]) -> str:
    thinking = {one.spec.model: one.thinking for one in calls if one.thinking}
    said = ["It assumes replies of a usual length, and none from the cache."]
    said += [
        f"It assumes that {name} thinks for {tokens:,} tokens a call." for name, tokens in thinking.items()
    ]
    if any(not one.model.in_process for one in calls):
        said += [] if thinking else ["If the model thinks before it answers, give its --reasoning-effort."]
        said.append(f"The time is for an endpoint that writes {_ENDPOINT_RATE} tokens a second.")
    else:
        said.append("The time is for two free cores.")
    return " ".join(said)
