"""What tokens cost, from the user or from the list that genai-prices ships."""

import math
import os
import re
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING, Any
from urllib.parse import urlsplit

from epic.core.calls import Usage
from epic.core.errors import InputError

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, Provider

_OPENAI = "https://api.openai.com/v1"
_RENTED_SERVERS = {"modal"}  # Its addresses serve the user's own deployments, which are billed by time.
_OTHER_NAMES = {r"//\w+\.api\.openai\.com": "//api.openai.com", r"//api\.together\.ai": "//api.together.xyz"}
_REGIONS = {
    r".+\.api\.openai\.com": 1.1,
    r".+[-.]aiplatform\.googleapis\.com|aiplatform\..+\.googleapis\.com": 1.1,
}
"""What an address adds to the listed prices, which are global ones."""
_AZURE_ZONES = 1.25
"""An address does not tell a global deployment from one in a data zone or region, which costs up to this."""
_US_ONLY = 1.1
_NEVER_DEARER = ("auto", "default", "flex", "standard_only")


@dataclass(frozen=True, slots=True)
class Price:
    """US dollars for a million tokens."""

    input_per_million: float
    output_per_million: float
    tiers: tuple[tuple[int, float, float], ...] = ()
    """(prompt tokens, input price, output price): a call with a longer prompt pays these on every token."""
    cached_input_per_million: float | None = field(default=None, compare=False)
    service_tiers: "tuple[tuple[str, Price], ...]" = field(default=(), compare=False)
    """The prices of the other service tiers that a call may be given."""

    def __post_init__(self) -> None:
        for rate in (self.input_per_million, self.output_per_million):
            if not (math.isfinite(rate) and rate >= 0):
                raise InputError(f"A price must be 0 or more dollars per million tokens, not {rate}.")

    def cost(self, usage: Usage) -> float:
        """Of one call. More tokens never cost less, so a bound on tokens is a bound on dollars."""
        if other := dict(self.service_tiers).get(usage.service_tier):
            return other.cost(usage)
        input_rate, output_rate = self.input_per_million, self.output_per_million
        for start, tier_input, tier_output in self.tiers:
            if usage.prompt_tokens > start:
                input_rate, output_rate = max(input_rate, tier_input), max(output_rate, tier_output)
        prompt = float(usage.prompt_tokens)
        if self.cached_input_per_million is not None and self.input_per_million:
            prompt -= usage.cached_tokens * max(0, 1 - self.cached_input_per_million / self.input_per_million)
        return (prompt * input_rate + usage.output_tokens * output_rate) / 1e6

    def most(self, usage: Usage) -> float:
        """The cost at the dearest service tier."""
        return max(price.cost(usage) for price in (self, *dict(self.service_tiers).values()))


def find_price(
    model_name: str, base_url: str | None, params: Mapping[str, Any] | None = None
) -> Price | None:
    """The list price at the vendor whose address this is, for these request fields. Uses no network."""
    if model_name.startswith("local:"):
        return None
    from genai_prices.data import providers

    url = listed = base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI
    for other, usual in _OTHER_NAMES.items():
        listed = re.sub(other, usual, listed, count=1)
    provider = next((provider for provider in providers if _serves(provider, listed)), None)
    name = model_name.lower().removeprefix("models/")
    if provider is None or (model := provider.find_model(name, all_providers=providers)) is None:
        return None
    params, host = params or {}, urlsplit(url).hostname or ""
    factor = next((more for pattern, more in _REGIONS.items() if re.fullmatch(pattern, host)), 1.0)
    factor *= (
        _AZURE_ZONES if provider.id == "azure" else _US_ONLY if params.get("inference_geo") == "us" else 1
    )
    return _tiered_price(model, params, factor, by_project=provider.id in ("openai", "azure"))


def _tiered_price(
    model: "ModelInfo", params: Mapping[str, Any], factor: float, *, by_project: bool
) -> Price | None:
    """With `by_project`, an account's settings may choose the priority tier for a call that names none."""
    chosen = {name: value for name, value in params.items() if isinstance(value, str)}
    listed = {pair for variant in model.price_variants or () for pair in variant.when.items()}
    asked, speed = chosen.get("service_tier", "auto"), chosen.get("speed", "standard")
    if (asked not in _NEVER_DEARER and ("service_tier", asked) not in listed) or (
        speed != "standard" and ("speed", speed) not in listed
    ):
        return None
    # A busy server may fall back on its default tier, and OpenAI reports "fast" as "priority".
    possible = ["default", "priority"] if asked == "fast" or (by_project and asked == "auto") else ["default"]
    prices = {
        tier: _list_price(model, chosen | {"service_tier": tier}, factor) for tier in (asked, *possible)
    }
    own = prices.pop(asked)
    return own and replace(own, service_tiers=tuple((tier, one) for tier, one in prices.items() if one))


def _serves(provider: "Provider", url: str) -> bool:
    match = re.match(provider.api_pattern, url)
    if match is None or provider.id in _RENTED_SERVERS:
        return False
    # Many patterns are open at the end, and would take api.openai.com.example.org for the vendor.
    host = urlsplit(url).hostname or ""
    unmatched = url[match.end() : url.lower().find(host) + len(host)]
    return not unmatched or (match.group().endswith(".") and "." not in unmatched)


def _list_price(model: "ModelInfo", fields: dict[str, str], factor: float) -> Price | None:
    from genai_prices.types import TieredPrices

    # A run may last all day, so it cannot count on an off-peak price, or on one that rises tonight.
    now = datetime.now(UTC)
    sheets = [model.get_prices(now + timedelta(hours=hours), fields) for hours in range(24)]
    if any(s.input_mtok is None or s.output_mtok is None or s.requests_kcount for s in sheets):
        return None
    # Claude writes to its prompt cache only when asked. Others do so unasked, and some charge more for it.
    inputs = ["input_mtok"] if "claude" in model.id else ["input_mtok", "cache_write_mtok"]
    outputs = ["output_mtok", "output_reasoning_mtok"]
    tiered = [rate for sheet in sheets for rate in vars(sheet).values() if isinstance(rate, TieredPrices)]
    starts = sorted({tier.start for rate in tiered for tier in rate.tiers})

    def rate(names: list[str], prompt_tokens: int = 0) -> float:
        return _dearest(sheets, names, prompt_tokens) * factor

    return Price(
        rate(inputs),
        rate(outputs),
        tuple((at, rate(inputs, at + 1), rate(outputs, at + 1)) for at in starts),
        rate(["cache_read_mtok"]) if all(s.cache_read_mtok is not None for s in sheets) else None,
    )


def _dearest(sheets: "list[ModelPrice]", names: list[str], prompt_tokens: int) -> float:
    from genai_prices.types import calc_unit_price

    rates = (getattr(sheet, name) for sheet in sheets for name in names)
    return float(max(calc_unit_price(rate, 1, prompt_tokens, 1) for rate in rates))
