"""The settings that every job has, and how any job's settings are checked."""

import difflib
from collections.abc import Mapping
from typing import Annotated, Any, ClassVar, Self, get_args

from pydantic import (
    BaseModel,
    ConfigDict,
    Field,
    ValidationError,
    ValidationInfo,
    field_validator,
    model_validator,
)
from pydantic_core import ErrorDetails

from epic.core.errors import InputError
from epic.models.budget import Budget
from epic.models.factory import DEFAULT_MODEL, is_embedded
from epic.models.prices import Price, find_price

Count = Annotated[int, Field(ge=1)]
Dollars = Annotated[float, Field(ge=0, allow_inf_nan=False)]
MAIN = "model"
"""The role of the model that `--model` names."""


class RunSettings(BaseModel):
    """Each field is the command's option of the same name."""

    model_config = ConfigDict(extra="forbid", frozen=True, coerce_numbers_to_str=True)

    model: Annotated[str, Field(min_length=1)] = DEFAULT_MODEL
    context: Count | None = None
    seed: int = 0
    allowance: Count | None = None
    task: tuple[str, ...] = ()
    split: str | None = None
    every: Count = 1
    limit: Count | None = None

    base_url: str | None = None
    workers: Annotated[int, Field(ge=1, le=1024)] = 16
    budget_tokens: Annotated[int, Field(ge=0)] | None = None
    budget_usd: Dollars | None = None
    price_input: Dollars | None = None
    price_output: Dollars | None = None
    cache: bool = True

    ADJUSTABLE: ClassVar = frozenset(
        ("base_url", "workers", "budget_tokens", "budget_usd", "price_input", "price_output", "cache")
    )
    """These do not affect results, so they may change when a run resumes."""

    @classmethod
    def parse(cls, values: Mapping[str, Any], origins: Mapping[str, str] | None = None) -> Self:
        """`origins` names the file of each value that came from one."""
        try:
            return cls.model_validate(dict(values))
        except ValidationError as error:
            raise InputError(cls._explain(error.errors()[0], origins or {})) from None

    def helpers(self) -> dict[str, Self]:
        """The further models that the job calls, by role, each as the settings of a run with that model."""
        return {}

    def roles(self) -> dict[str, Self]:
        return {MAIN: self, **self.helpers()}

    def unused(self) -> set[str]:
        """The settings that have no effect, given the others."""
        return set()

    def ignored_options(self) -> list[str]:
        fields = type(self).model_fields
        return sorted(name for name in self.unused() if getattr(self, name) != fields[name].default)

    def budget(self) -> Budget:
        return self.budgets()[MAIN]

    def budgets(self) -> dict[str, Budget]:
        """The run's caps, with each role's price. If one model's price is unknown, the run has none."""
        roles = self.roles()
        prices = {role: one._price() for role, one in roles.items()}
        unknown = [role for role, one in roles.items() if not prices[role] and not is_embedded(one.model)]
        if unknown and unknown[0] != MAIN and self.budget_usd is not None:
            raise InputError(
                f"--budget-usd needs a price for {roles[unknown[0]].model}, and none is known. Give its "
                "price_input and price_output under [[models]] in --config, or use --budget-tokens."
            )
        priced = any(prices.values()) and not unknown
        return {
            role: Budget(self.budget_tokens, self.budget_usd, (price or Price(0, 0)) if priced else None)
            for role, price in prices.items()
        }

    def _price(self) -> Price | None:
        if self.price_input is not None and self.price_output is not None:
            return Price(self.price_input, self.price_output)
        return find_price(self.model, self.base_url)

    @field_validator("*", mode="before")
    @classmethod
    def _true_is_no_number(cls, value: object, info: ValidationInfo) -> object:
        kind = cls.model_fields[str(info.field_name)].annotation
        if isinstance(value, bool) and bool not in (kind, *get_args(kind)):
            raise ValueError("is no switch, and needs a value")
        return value

    @field_validator("task", mode="before")
    @classmethod
    def _one_or_many(cls, value: object) -> object:
        return (value,) if isinstance(value, str | int) else value

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        served = (one.base_url for one in self.roles().values() if not is_embedded(one.model))
        if self.base_url and self.base_url not in served:
            raise ValueError("--base-url needs --model with the name of a model on that server.")
        if is_embedded(self.model) and self.context:
            raise ValueError("--context is for endpoints. The embedded model knows its own.")
        if (self.price_input is None) != (self.price_output is None):
            raise ValueError("Give --price-input and --price-output together.")
        return self

    @classmethod
    def _explain(cls, error: ErrorDetails, origins: Mapping[str, str]) -> str:
        problem = error["msg"].removeprefix("Value error, ")
        if not error["loc"]:
            return problem
        name = str(error["loc"][0])
        place = f"{origins[name]}: " if name in origins else ""
        if len(error["loc"]) > 1 and (isinstance(error["loc"][-1], str) or isinstance(error["input"], dict)):
            field = f"{error['loc'][-1]}: " if isinstance(error["loc"][-1], str) else ""
            return f"{place}An entry under [[{name}]] is wrong: {field}{problem}."
        if error["type"] == "extra_forbidden":
            near = difflib.get_close_matches(name, cls.model_fields, n=1)
            advice = (
                f"Did you mean {near[0]}?" if near else f"The settings are {', '.join(cls.model_fields)}."
            )
            return f"{place}There is no setting {name!r}. {advice}"
        spelling = name if place else f"--{name.replace('_', '-')}"
        demand = problem.removeprefix("Input ").removeprefix("String ")
        return f"{place}{spelling} {demand}, not {error['input']!r}."
