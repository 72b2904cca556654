"""The settings that every job has."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from epic.core.errors import InputError
from epic.core.settings import Count, option
from epic.models.budget import Budget
from epic.models.prices import Price
from epic.models.spec import COST, MODEL, Dollars, ModelEntry, ModelSpec

ReplyTokens = Annotated[int, Field(ge=16)]
MAIN = "model"
"""The role of the model that `--model` names."""
SEARCH, TASKS = "Search", "Choosing tasks"
_cap = partial(option, None, adjustable=True)


class RunSettings(ModelSpec):
    """The main model, the limits on cost, and the choice of tasks."""

    seed: int = option(0, "The same seed gives the same run.")
    allowance: Count | None = option(None, "Tokens for each search, cache hits included.")
    scale_allowance: bool = option(False, None, adjustable=True)
    """True if the allowance is the job's default, which is raised for a model that reasons."""
    models: tuple[ModelEntry, ...] = option((), None)
    budget_usd: Dollars | None = _cap("Pause before the whole run's bill passes this many dollars.", "USD")
    budget_tokens: Annotated[int, Field(ge=0)] | None = _cap("As --budget-usd, in tokens.", group=COST)
    cache: bool = option(True, "Share replies with other runs.", group=COST, adjustable=True)
    workers: Annotated[int, Field(ge=1, le=1024)] = option(
        16, "Tasks at once. Results do not depend on it.", group=MODEL, adjustable=True
    )
    task: tuple[str, ...] = option((), "Only this task.", "ID", TASKS)
    split: str | None = option(None, "Only this split of MBPP, such as test.", "NAME", TASKS)
    every: Count = option(1, "Only every Nth task.", group=TASKS)
    limit: Count | None = option(None, "Only the first N tasks.", group=TASKS)

    @classmethod
    def parse(cls, values: Mapping[str, Any], origins: Mapping[str, str] | None = None) -> Self:
        """As `Settings.parse`, with the values that `[[models]]` and a default allowance imply."""
        settings = super().parse(values, origins)
        implied = settings._from_main_entry(values)
        if settings.allowance and "allowance" not in values:
            implied["scale_allowance"] = True
        return super().parse(implied | dict(values), origins) if implied else settings

    def _from_main_entry(self, given: Mapping[str, Any]) -> dict[str, Any]:
        """What `[[models]]` says of the model that `--model` names."""
        entry = next((one for one in self.models if one.model == self.model), None)
        if entry is None or entry.model in (one.model for one in self.helpers().values()):
            return {}
        own = self.model_named(entry.model).model_dump(exclude_defaults=True)
        if given.get("base_url") not in (None, entry.base_url) and entry.base_url:
            own.pop("api_key_env", None)  # It was given for the entry's address.
        return own

    @classmethod
    def recorded(cls, values: Mapping[str, Any], **changes: Any) -> Self:
        """Parse a run's stored `values`, with `changes` on top.

        A setting that today's release lacks is ignored, and one that the run lacks takes its default.
        """
        known = {name: value for name, value in values.items() if name in cls.OPTIONS}
        return cls.parse(known | changes)

    @staticmethod
    def kept_from(recorded: Mapping[str, Any]) -> dict[str, Any]:
        """Of a run's stored settings, those that keep their first value when its command is given again."""
        return {name: recorded[name] for name in ("scale_allowance",) if name in recorded}

    def helpers(self) -> dict[str, ModelSpec]:
        """The further models that the job calls, by role."""
        return {}

    def model_named(self, name: str) -> ModelSpec:
        """Return the spec of the model called `name`.

        It has the main model's address and key, unless its entry under `[[models]]` gives an address.
        """
        entry = next((one for one in self.models if one.model == name), ModelEntry(model=name)).spec
        shared = ["request_timeout"]
        if entry.base_url is None:
            shared += ["base_url", "api_key_env", *([] if entry.embedded else ["api"])]
        elif entry.api_key_env is None:
            from epic.models.endpoint.address import shares_key

            ours = shares_key(entry.base_url, self.base_url, own_variable=self.api_key_env is not None)
            entry = entry.model_copy(update={"api_key_env": self.api_key_env if ours else ""})
        return entry.model_copy(
            update={key: getattr(self, key) for key in shared if getattr(entry, key) is None}
        )

    def roles(self) -> dict[str, ModelSpec]:
        """Return every model that the job calls, by role."""
        return {MAIN: self.spec, **self.helpers()}

    def budget(self) -> Budget:
        """Return the run's caps, with the main model's price."""
        return self.budgets()[MAIN]

    def budgets(self) -> dict[str, Budget]:
        """Return the run's caps for each role, with that role's price.

        If one hosted model's price is unknown, the whole run has no price.
        """
        roles = self.roles()
        prices = {role: one.price() for role, one in roles.items()}
        unknown = [role for role, one in roles.items() if not prices[role] and not one.embedded]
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

    @model_validator(mode="after")
    def _models_are_used(self) -> Self:
        named = [one.model for one in self.roles().values()]
        named += [str(getattr(self, name, None)) for name in self.unused()]
        if self.models and not any(one.model in named for one in self.models):
            raise ValueError(
                f"[[models]] describes {self.models[0].model}, which neither --model nor another "
                "option names."
            )
        return self

    @model_validator(mode="after")
    def _address_is_used(self) -> Self:
        served = (one.base_url for one in self.roles().values() if not one.embedded)
        if self.base_url and self.roles() and self.base_url not in served:
            raise ValueError("--base-url needs --model with the name of a model on that server.")
        return self
