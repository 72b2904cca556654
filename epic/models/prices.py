"""What tokens cost, from the user or from the list that genai-prices ships."""

import math
import os
import re
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import TYPE_CHECKING
from urllib.parse import urlsplit

from epic.core.calls import Usage
from epic.core.errors import InputError

if TYPE_CHECKING:
    from genai_prices.types import ModelInfo, ModelPrice, Provider

_OPENAI = "https://api.openai.com/v1"
_RENTED_SERVERS = {"modal"}  # Its addresses serve the user's own deployments, which are billed by time.


@dataclass(frozen=True, slots=True)
class Price:
    """US dollars for a million tokens."""

    input_per_million: float
    output_per_million: float
    tiers: tuple[tuple[int, float, float], ...] = ()
    """(prompt tokens, input price, output price): a call with a longer prompt pays these on every token."""

    def __post_init__(self) -> None:
        for rate in (self.input_per_million, self.output_per_million):
            if not (math.isfinite(rate) and rate >= 0):
                raise InputError(f"A price must be 0 or more dollars per million tokens, not {rate}.")

    def cost(self, usage: Usage) -> float:
        """Of one call. More tokens never cost less, so a bound on tokens is a bound on dollars."""
        input_rate, output_rate = self.input_per_million, self.output_per_million
        for start, tier_input, tier_output in self.tiers:
            if usage.prompt_tokens > start:
                input_rate, output_rate = max(input_rate, tier_input), max(output_rate, tier_output)
        return (usage.prompt_tokens * input_rate + usage.output_tokens * output_rate) / 1e6


def find_price(model_name: str, base_url: str | None) -> Price | None:
    """The list price at the vendor whose address this is, without discounts. Never uses the network."""
    if model_name.startswith("local:"):
        return None
    from genai_prices.data import providers

    url = base_url or os.environ.get("OPENAI_BASE_URL") or _OPENAI
    provider = next((provider for provider in providers if _serves(provider, url)), None)
    model = provider.find_model(model_name.lower(), all_providers=providers) if provider else None
    return _list_price(model) if model else None


def _serves(provider: "Provider", url: str) -> bool:
    match = re.match(provider.api_pattern, url)
    if match is None or provider.id in _RENTED_SERVERS:
        return False
    # Many patterns are open at the end, and would take api.openai.com.example.org for the vendor.
    host = urlsplit(url).hostname or ""
    unmatched = url[match.end() : url.lower().find(host) + len(host)]
    return not unmatched or (match.group().endswith(".") and "." not in unmatched)


def _list_price(model: "ModelInfo") -> Price | None:
    from genai_prices.types import TieredPrices

    # A run may last all day, so it cannot count on an off-peak price, or on one that rises tonight.
    now = datetime.now(UTC)
    sheets = [model.get_prices(now + timedelta(hours=hours)) for hours in range(24)]
    if any(s.input_mtok is None or s.output_mtok is None or s.requests_kcount for s in sheets):
        return None
    # Claude writes to its prompt cache only when asked. Others do so unasked, and some charge more for it.
    inputs = ["input_mtok"] if "claude" in model.id else ["input_mtok", "cache_write_mtok"]
    outputs = ["output_mtok", "output_reasoning_mtok"]
    tiered = [rate for sheet in sheets for rate in vars(sheet).values() if isinstance(rate, TieredPrices)]
    starts = sorted({tier.start for rate in tiered for tier in rate.tiers})
    return Price(
        _dearest(sheets, inputs, 0),
        _dearest(sheets, outputs, 0),
        tuple((at, _dearest(sheets, inputs, at + 1), _dearest(sheets, outputs, at + 1)) for at in starts),
    )


def _dearest(sheets: "list[ModelPrice]", names: list[str], prompt_tokens: int) -> float:
    from genai_prices.types import calc_unit_price

    rates = (getattr(sheet, name) for sheet in sheets for name in names)
    return float(max(calc_unit_price(rate, 1, prompt_tokens, 1) for rate in rates))
