"""All that the tuning of a user's system works from. The system itself stays in the caller's process."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Self

from pydantic import Field, model_validator

from epic.core.errors import InputError, unknown_name
from epic.core.seeds import digest
from epic.core.settings import Count, option
from epic.models.spec import ModelSpec
from epic.runs.invocation import Invocation
from epic.runs.project_settings import with_project_settings
from epic.store.run import RunStore
from epic.tune.settings import OF_THE_SEARCH, TuneSettings
from epic.tune.splits import FEWEST_TO_VALIDATE, Splits
from epic.tune.system.calling import Evaluate
from epic.tune.system.items import describe, named_items, split_items
from epic.tune.system.parts import Parts

USUAL_TRIALS = 500
_KEYWORDS = {
    *OF_THE_SEARCH,
    *ModelSpec.OPTIONS,
    *("trials", "workers", "models", "budget_tokens", "budget_usd", "cache"),
}
_SHOWN = 1500
"""The characters of an item or of its feedback that reflection reads, and that a run stores."""


class SystemSettings(TuneSettings):
    trials: Count | None = option(None, "Calls of the user's function, for the search and validation.")
    workers: Annotated[int, Field(ge=1, le=1024)] = option(1, "Such calls at once.", adjustable=True)
    token_weight: Annotated[float, Field(ge=0, le=4)] = option(0.05, "As for a user's own prompt.")

    @model_validator(mode="after")
    def _has_one_limit(self) -> Self:
        if self.trials and self.allowance:
            raise ValueError("Give trials or allowance, and not both.")
        if self.budget_usd is not None and self.without_model:
            raise ValueError("With choices alone EPiC calls no model, so budget_usd would cap nothing.")
        return self


@dataclass(frozen=True)
class System:
    settings: SystemSettings
    parts: Parts
    evaluate: Evaluate
    items: Mapping[str, Any]
    """By names such as `items/0` and `test/3`."""
    texts: Mapping[str, str]
    """Each item's description."""
    splits: Splits
    cross_validates: bool

    @classmethod
    def of(
        cls, parts: Mapping[str, Any], evaluate: Evaluate, given: Mapping[str, Any], values: Mapping[str, Any]
    ) -> Self:
        """Check the arguments of `optimize`, and split the items. Raises InputError for what is wrong.

        Args:
            parts: The texts and choices.
            evaluate: The user's function.
            given: `items`, and `validation` and `test` if the user gave them.
            values: The other keywords.
        """
        if not isinstance(parts, Mapping):
            raise InputError('parts must be a dict, such as {"prompt": "Answer briefly."}.')
        if not callable(evaluate):
            raise InputError("evaluate must be a function of the parts and an item.")
        own, items = Parts(parts), named_items(given)
        settings = _settings(values, without_model=not own.texts)
        texts = {name: describe(item) for name, item in items.items()}
        splits = split_items(texts, given, settings.seed)
        fewest = 1 if "validation" in given else FEWEST_TO_VALIDATE
        return cls(settings, own, evaluate, items, texts, splits, len(splits.validation) < fewest)

    @property
    def name(self) -> str:
        return ", ".join(self.parts.described(self.parts.genome.default))

    def identity(self) -> dict[str, Any]:
        """The function is no part of it, so that a run can go on once a fault in the function is mended."""
        genome = self.parts.genome
        return {
            "job": "system",
            "parts checksum": digest(genome.default, genome.choices)[:16],
            "items checksum": digest(self.texts)[:16],
        }

    def record(self, store: RunStore) -> None:
        """Store the test's items, for the report."""
        rows = [
            {"id": item, "values": {"item": abridged(self.texts[item])}, "label": ""}
            for item in self.splits.test
        ]
        store.put("run", "plan", {"name": self.name, "rows": rows})


def abridged(text: str) -> str:
    """Return a long text's start and end."""
    return text if len(text) <= _SHOWN else f"{text[: _SHOWN // 2]} [...] {text[-_SHOWN // 2 :]}"


def _settings(values: Mapping[str, Any], *, without_model: bool) -> SystemSettings:
    given = {name: value for name, value in values.items() if value is not None}
    for name in given.keys() - _KEYWORDS:
        raise InputError(f"optimize: {unknown_name(name, sorted(_KEYWORDS), 'keyword')}")
    project = with_project_settings(Invocation("optimize", given), "optimize", [ModelSpec])
    limit = {} if "allowance" in given else {"trials": USUAL_TRIALS}
    found = limit | dict(project.values) | {"without_model": without_model}
    return SystemSettings.parse(found, project.origins)
