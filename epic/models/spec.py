"""The one value that describes a model."""

import json
import re
from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from epic.core.errors import InputError
from epic.core.settings import Count, Name, Settings, flag, option
from epic.models.prices import Price, find_price

DEFAULT_MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
MODEL, COST = "Model", "Cost"
_SET_BY_EPIC = (
    *("model", "messages", "input", "n", "best_of", "temperature", "seed", "stop", "stream", "background"),
    *("max_tokens", "max_completion_tokens", "max_output_tokens", "reasoning_effort"),
)
_FOR_ENDPOINTS = ("context", "reasoning_effort", "param", "api")
_endpoint = partial(option, group=MODEL)
_price = partial(option, metavar="USD", group=COST, adjustable=True)


def is_embedded(name: str) -> bool:
    """Whether a model of this name runs in EPiC's own process."""
    return name.startswith("local:")


class ModelSpec(Settings):
    """A model and the way to it. Each field is an option of every job, and a key under `[[models]]`."""

    model: Name = option(
        DEFAULT_MODEL, "local:NAME_OR_PATH runs on this machine; any other name is an endpoint's.", "NAME"
    )
    base_url: str | None = option(
        None, "An OpenAI-compatible endpoint.", "URL", shown="OPENAI_BASE_URL, or OpenAI", adjustable=True
    )
    context: Count | None = option(None, "The endpoint's context size, if it does not tell.", group=MODEL)
    reasoning_effort: Annotated[str, Field(pattern="^[a-z]+$")] | None = _endpoint(
        None, "How hard the model thinks, such as none, low or high.", "LEVEL", shown="the model's own"
    )
    param: tuple[str, ...] = _endpoint((), "A further field of each request.", "KEY=JSON")
    api: Literal["chat", "responses"] | None = _endpoint(
        None, "Which of OpenAI's APIs to speak.", shown="chat, unless the server asks for responses"
    )
    api_key_env: str | None = _endpoint(
        None,
        "The variable that holds the key. Empty sends none.",
        "NAME",
        shown="OPENAI_API_KEY",
        grant=True,
        adjustable=True,
    )
    request_timeout: Annotated[float, Field(gt=0, le=86_400)] | None = _endpoint(
        None, "For the whole of one request.", "SECONDS", shown="600; more for long replies", adjustable=True
    )
    price_input: Dollars | None = _price(None, "Dollars a million prompt tokens.", shown="the list price")
    price_output: Dollars | None = _price(None, "Dollars a million output tokens.", shown="the list price")
    price_cached_input: Dollars | None = _price(
        None, "Dollars a million prompt tokens that the provider has cached.", shown="the list price"
    )

    @property
    def spec(self) -> "ModelSpec":
        """The model alone, without what a subclass adds."""
        return ModelSpec.model_construct(**{name: getattr(self, name) for name in ModelSpec.model_fields})

    @property
    def embedded(self) -> bool:
        return is_embedded(self.model)

    @property
    def params(self) -> dict[str, Any]:
        return {name: json.loads(text) for name, _, text in (one.partition("=") for one in self.param)}

    def price(self) -> Price | None:
        if self.price_input is not None and self.price_output is not None:
            return Price(
                self.price_input, self.price_output, cached_input_per_million=self.price_cached_input
            )
        return find_price(self.model, self.base_url, self.params)

    @field_validator("param", mode="before")
    @classmethod
    def _param_table(cls, value: object) -> object:
        """A file or a keyword may give a table."""
        if isinstance(value, Mapping):
            return [f"{name}={json.dumps(one, default=str)}" for name, one in value.items()]
        return value

    @field_validator("param")
    @classmethod
    def _in_one_spelling(cls, given: tuple[str, ...]) -> tuple[str, ...]:
        """So that order and spacing do not make a new run."""
        fields = {}
        for one in given:
            name, _, text = (part.strip() for part in one.partition("="))
            if name in _SET_BY_EPIC:
                raise InputError(
                    f"--param cannot set {name}, which EPiC sets itself. See --help for its options."
                )
            try:
                fields[name] = json.dumps(json.loads(text), sort_keys=True, allow_nan=False)
            except ValueError:
                name = ""
            if not name:
                raise InputError(
                    f"--param {one} is not KEY=JSON. Write it like top_p=0.9, enable_thinking=false or "
                    "'service_tier=\"flex\"'."
                )
        return tuple(f"{name}={text}" for name, text in sorted(fields.items()))

    @field_validator("api_key_env")
    @classmethod
    def _names_a_variable(cls, name: str | None) -> str | None:
        # The text is not repeated, as it may be the key itself.
        if name and not re.fullmatch(r"[A-Z_][A-Z0-9_]*|[a-z_]+", name):
            raise InputError("api_key_env takes the name of a variable, such as OTHER_KEY, and not the key.")
        return name

    @model_validator(mode="after")
    def _describes_a_model(self) -> Self:
        if self.embedded and (given := [name for name in _FOR_ENDPOINTS if getattr(self, name)]):
            raise ValueError(f"{flag(given[0])} is for endpoints, and {self.model} runs on this machine.")
        if self.price_cached_input is not None and self.price_input is None:
            raise ValueError("--price-cached-input needs --price-input and --price-output.")
        if (self.price_input is None) != (self.price_output is None):
            raise ValueError("Give --price-input and --price-output together.")
        return self


class ModelEntry(ModelSpec):
    """A table under `[[models]]`, which options such as `--escalate` find by its name."""

    model: Name = option(..., None)

    @field_validator("base_url")
    @classmethod
    def _no_credentials(cls, address: str | None) -> str | None:
        """The run records this address as it is."""
        if set("@?") & set(address or ""):
            raise InputError("A base_url under [[models]] may hold no credentials and no query.")
        return address
