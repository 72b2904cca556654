"""The one value that describes a model."""

from functools import partial
from typing import Annotated, Self

from pydantic import Field, field_validator, model_validator

from epic.core.errors import InputError
from epic.core.settings import Count, Name, Settings, option
from epic.models.factory import DEFAULT_MODEL, is_embedded
from epic.models.prices import Price, find_price

Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
MODEL, COST = "Model", "Cost"
_price = partial(option, metavar="USD", group=COST, adjustable=True)


class ModelSpec(Settings):
    """A model and the way to it. Each field is an option of every job, and a key under `[[models]]`."""

    model: Name = option(
        DEFAULT_MODEL, "local:NAME_OR_PATH runs on this machine; any other name is an endpoint's.", "NAME"
    )
    base_url: str | None = option(
        None, "An OpenAI-compatible endpoint.", "URL", shown="OPENAI_BASE_URL, or OpenAI", adjustable=True
    )
    context: Count | None = option(None, "The endpoint's context size, if it does not tell.", group=MODEL)
    price_input: Dollars | None = _price(None, "Dollars a million prompt tokens.", shown="the list price")
    price_output: Dollars | None = _price(None, "Dollars a million output tokens.", shown="the list price")

    @property
    def spec(self) -> "ModelSpec":
        """The model alone, without what a subclass adds."""
        return ModelSpec.model_construct(**{name: getattr(self, name) for name in ModelSpec.model_fields})

    @property
    def embedded(self) -> bool:
        return is_embedded(self.model)

    def price(self) -> Price | None:
        if self.price_input is not None and self.price_output is not None:
            return Price(self.price_input, self.price_output)
        return find_price(self.model, self.base_url)

    @model_validator(mode="after")
    def _describes_a_model(self) -> Self:
        if self.embedded and self.context:
            raise ValueError("--context is for endpoints. The embedded model knows its own.")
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
