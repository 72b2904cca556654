"""The settings of `epic solve`."""

from typing import Annotated, Any, Literal, Self

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from epic.core.errors import InputError
from epic.models.factory import is_embedded
from epic.operators.words.mutator import WordMutator
from epic.runs.settings import Count, Dollars, RunSettings

Share = Annotated[float, Field(ge=0, le=1)]
Part = Literal["brevity", "imports", "agreement", "trimming"]
ESCALATE, REWRITER = "escalate", "rewriter"
"""The roles of the further models."""
Name = Annotated[str, Field(min_length=1)]


class FurtherModel(BaseModel):
    """For `--escalate` or `--rewriter`, what `--base-url` and the like say of `--model`."""

    model_config = ConfigDict(extra="forbid", frozen=True)

    model: Name
    base_url: str | None = None
    context: Count | None = None
    price_input: Dollars | None = None
    price_output: Dollars | None = None

    @model_validator(mode="after")
    def _consistent(self) -> Self:
        if (self.price_input is None) != (self.price_output is None):
            raise ValueError("needs price_input and price_output together")
        return self


class SolveSettings(RunSettings):
    method: Literal["epic", "direct", "retry", "reflexion"] = "epic"
    preset: Literal["paper"] | None = None
    tests: str = "auto"
    templates: str | None = None
    max_tokens: Annotated[int, Field(ge=16)] | None = None
    population_size: Annotated[int, Field(ge=2, le=1000)] = 5
    generations: Annotated[int, Field(ge=0, le=1000)] = 3
    patience: Count = 2
    samples: Annotated[int, Field(ge=1, le=128)] = 16
    temperature: Annotated[float, Field(gt=0, le=2)] = 0.9
    without: tuple[Part, ...] = ()
    elite: Literal["best", "roulette"] = "roulette"
    mutator: Literal["words", "model"] = "words"
    mutation_probability: Share = 0.4
    word_choice: Literal["top", "threshold", "best"] = "top"
    top_n: Count = 10
    similarity_threshold: Share = 0.7
    vectors: str = "minilm"
    escalate: Name | None = None
    rewriter: Name | None = None
    models: tuple[FurtherModel, ...] = ()

    @property
    def reply_tokens(self) -> int:
        """The embedded model starts after the docstring and stops after the code, so it needs fewer."""
        return self.max_tokens or (256 if is_embedded(self.model) else 1024)

    @property
    def prompts(self) -> int:
        """The most times that a search may ask for code."""
        return 1 if self.method == "direct" else 1 + self.population_size * self.generations

    @property
    def rewrites(self) -> bool:
        """Whether a model writes prompts."""
        return self.method == "epic" and (self.preset == "paper" or self.mutator == "model")

    def uses(self, part: Part) -> bool:
        return part not in self.without

    def unused(self) -> set[str]:
        words = {"mutation_probability", "word_choice", "top_n", "similarity_threshold", "vectors"}
        rules = (
            (self.method == "direct", {"population_size", "generations"}),
            (self.method != "epic", {"patience", "elite", "mutator"}),
            (self.method != "epic" or self.preset, {"samples", "temperature", "without"}),
            (not self._mutates_words, words),
            (self.word_choice != "top", {"top_n"}),
            (self.word_choice != "threshold", {"similarity_threshold"}),
        )
        return {name for applies, names in rules if applies for name in names}

    def helpers(self) -> dict[str, Self]:
        names = {ESCALATE: self.escalate, REWRITER: self.rewriter if self.rewrites else None}
        return {role: self._with_model(name) for role, name in names.items() if name}

    def _with_model(self, name: str) -> Self:
        own = next((one for one in self.models if one.model == name), FurtherModel(model=name))
        changes = own.model_dump() | {"base_url": own.base_url or self.base_url}
        return self.model_copy(update=changes | {"escalate": None, "rewriter": None})

    @property
    def _mutates_words(self) -> bool:
        # As published, the model writes generation 1.
        return self.method == "epic" and self.mutator == "words" and self.generations > bool(self.preset)

    def word_mutator(self) -> WordMutator | None:
        if not self._mutates_words:
            return None
        return WordMutator(
            self.mutation_probability, self.word_choice, self.top_n, self.similarity_threshold, self.vectors
        )

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_the_method(cls, values: dict[str, Any]) -> dict[str, Any]:
        if values.get("preset") == "paper":
            return {"tests": "generated"} | values
        return {"population_size": 2} | values if values.get("method", "epic") == "epic" else values

    @field_validator("without", mode="before")
    @classmethod
    def _one_part_or_many(cls, value: object) -> object:
        return (value,) if isinstance(value, str) else value

    @field_validator("models", mode="before")
    @classmethod
    def _no_credentials(cls, models: Any) -> Any:
        """The run records these addresses as they are."""
        for entry in models if isinstance(models, list | tuple) else ():
            if isinstance(entry, dict) and set("@?") & set(str(entry.get("base_url"))):
                raise InputError("A base_url under [[models]] may hold no credentials and no query.")
        return models

    @model_validator(mode="after")
    def _models_are_used(self) -> Self:
        names = {self.escalate, self.rewriter} - {None}
        if self.models and not names & {one.model for one in self.models}:
            raise ValueError(
                f"[[models]] describes {self.models[0].model}, which neither --escalate nor --rewriter names."
            )
        return self

    @model_validator(mode="after")
    def _preset_fits(self) -> Self:
        if self.preset and self.method != "epic":
            raise ValueError(f"--preset paper sets up the epic method, so it cannot go with {self.method}.")
        return self
