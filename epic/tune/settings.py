"""The settings of `epic tune`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, SerializerFunctionWrapHandler, field_validator, model_serializer, model_validator

from epic.repair.settings import absolute_paths
from epic.runs.settings import RunSettings

REPAIR_ONLY = ("test", "allow_network", "allow_path", "test_timeout", "mode", "calls", "strategy")


class TuneSettings(RunSettings):
    templates: str | None = None
    token_weight: Annotated[float, Field(ge=0, le=4)] = 0.33
    selection: Literal["weighted", "nsga2"] = "weighted"
    population_size: Annotated[int, Field(ge=2, le=1000)] = 8
    generations: Annotated[int, Field(ge=1, le=1000)] = 5
    mutation_probability: Annotated[float, Field(ge=0, le=1)] = 0.4
    max_tokens: Annotated[int, Field(ge=16)] | None = None

    strategy: Literal["cigar", "patchpilot", "tot"] = "cigar"
    mode: Literal["infill", "function"] = "infill"
    calls: Annotated[int, Field(ge=1, le=10)] = 2
    test: Annotated[str, Field(min_length=1)] | None = None
    allow_network: bool = False
    allow_path: tuple[str, ...] = ()
    test_timeout: Annotated[float, Field(gt=0, le=86_400)] | None = None

    _absolute = field_validator("allow_path", mode="before")(absolute_paths)

    @model_validator(mode="after")
    def _suits_strategy(self) -> Self:
        for name in ("mode", "calls") if self.strategy != "cigar" else ():
            if getattr(self, name) != type(self).model_fields[name].default:
                raise ValueError(f"--{name} is for --strategy cigar, not {self.strategy}. Leave it out.")
        return self

    @model_serializer(mode="wrap")
    def _relevant(self, dump: SerializerFunctionWrapHandler) -> dict[str, Any]:
        """Tasks have no strategy, so the default is no part of a run's identity."""
        return {name: value for name, value in dump(self).items() if (name, value) != ("strategy", "cigar")}
