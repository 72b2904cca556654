"""The settings of `epic solve`."""

from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from epic.models.factory import is_embedded
from epic.operators.words.mutator import WordMutator
from epic.runs.settings import Count, RunSettings

Share = Annotated[float, Field(ge=0, le=1)]
PAPER = {"tests": "generated", "elite": "roulette"}
"""Where the published method differs from the defaults."""


class SolveSettings(RunSettings):
    method: Literal["epic", "direct", "retry"] = "epic"
    preset: Literal["paper"] | None = None
    tests: str = "auto"
    templates: str | None = None
    max_tokens: Annotated[int, Field(ge=16)] | None = None
    population_size: Annotated[int, Field(ge=2, le=1000)] = 5
    generations: Annotated[int, Field(ge=0, le=1000)] = 3
    patience: Count = 2
    elite: Literal["best", "roulette"] = "best"
    mutator: Literal["words", "model"] = "words"
    mutation_probability: Share = 0.4
    word_choice: Literal["top", "threshold", "best"] = "top"
    top_n: Count = 10
    similarity_threshold: Share = 0.7
    vectors: str = "minilm"

    @property
    def reply_tokens(self) -> int:
        """The embedded model starts after the docstring and stops after the code, so it needs fewer."""
        return self.max_tokens or (256 if is_embedded(self.model) else 1024)

    @property
    def candidates(self) -> int:
        """The most programs that a search may ask for."""
        return 1 if self.method == "direct" else 1 + self.population_size * self.generations

    def word_mutator(self) -> WordMutator | None:
        if self.method != "epic" or self.mutator != "words" or self.generations < 2:
            return None
        return WordMutator(
            self.mutation_probability, self.word_choice, self.top_n, self.similarity_threshold, self.vectors
        )

    @model_validator(mode="before")
    @classmethod
    def _apply_preset(cls, values: dict[str, Any]) -> dict[str, Any]:
        return PAPER | values if values.get("preset") == "paper" else values

    @model_validator(mode="after")
    def _preset_fits(self) -> Self:
        if self.preset and self.method != "epic":
            raise ValueError(f"--preset paper sets up the epic method, so it cannot go with {self.method}.")
        return self
