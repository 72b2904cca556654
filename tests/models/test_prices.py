import math

import genai_prices
import pytest
from genai_prices.data import providers

from epic.core.calls import Usage
from epic.core.errors import InputError
from epic.models.prices import Price, find_price

VENDORS = {
    "openai": "https://api.openai.com/v1",
    "anthropic": "https://api.anthropic.com/v1/",
    "google": "https://generativelanguage.googleapis.com/v1beta/openai/",
    "deepseek": "https://api.deepseek.com",
    "moonshotai": "https://api.moonshot.ai/v1",
}


def test_a_long_prompt_moves_the_whole_call_to_its_tier():
    price = Price(1, 10, tiers=((1000, 2, 20),))
    assert price.cost(Usage(1000, 100)) == 0.002
    assert price.cost(Usage(1001, 100)) == 0.004002


@pytest.mark.parametrize("rate", [-1, math.nan, math.inf])
def test_a_price_must_be_a_number_of_dollars(rate):
    with pytest.raises(InputError, match="price must be"):
        Price(1, rate)


def test_the_default_address_is_openais_unless_the_environment_names_another(monkeypatch):
    assert find_price("gpt-4o-2024-08-06", None) == Price(2.5, 10)
    monkeypatch.setenv("OPENAI_BASE_URL", "http://localhost:8000/v1")
    assert find_price("gpt-4o-2024-08-06", None) is None


@pytest.mark.parametrize(
    ("model", "url"),
    [
        ("gpt-4o", "http://localhost:11434/v1"),
        ("gpt-4o", "https://api.openai.com.example.org/v1"),
        ("gpt-4o", "https://api.openai.company/v1"),
        ("gpt-4o", "https://proxy.example.org/https://api.openai.com/v1"),
        ("local:gpt-4o", None),
        ("no-such-model", None),
        ("sonar", "https://api.perplexity.ai"),  # It also charges by the request.
    ],
)
def test_no_price_is_guessed(model, url):
    assert find_price(model, url) is None


@pytest.mark.parametrize("vendor", VENDORS)
def test_no_price_is_below_the_librarys_own_sum(vendor):
    provider = next(provider for provider in providers if provider.id == vendor)
    priced = {
        model.id: price for model in provider.models if (price := find_price(model.id, VENDORS[vendor]))
    }.items()
    assert priced
    for model, price in priced:
        for prompt in (1000, 900_000):
            usage = genai_prices.Usage(input_tokens=prompt, output_tokens=500)
            theirs = genai_prices.calc_price(usage, model, provider_id=vendor).total_price
            assert price.cost(Usage(prompt, 500)) >= float(theirs) - 1e-12
