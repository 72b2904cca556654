"""The settings of `epic solve`."""

from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from epic.core.settings import Count, Name, option
from epic.models.spec import MODEL, ModelEntry, ModelSpec
from epic.operators.words.mutator import WordMutator
from epic.operators.words.settings import WordSettings
from epic.runs.settings import SEARCH, ReplyTokens, RunSettings

Part = Literal["brevity", "imports", "agreement", "trimming"]
ESCALATE, REWRITER = "escalate", "rewriter"
"""The roles of the further models."""
_search = partial(option, group=SEARCH)


class SolveSettings(WordSettings, RunSettings):
    method: Literal["epic", "direct", "retry", "reflexion"] = option("epic", "How to search.")
    tests: str = option(
        "auto",
        "The tests that guide the search. auto: examples, or else generated.",
        "auto|generated|examples|FILE",
        file=True,
    )
    templates: str | None = option(
        None, "The prompt that asks for code.", "FILE.toml", file=True, checksummed=True
    )
    preset: Literal["paper"] | None = _search(None, "The method as published.")
    population_size: Annotated[int, Field(ge=2, le=1000)] = _search(
        5, "Prompts in a generation.", shown="2; 5 with a preset or baseline"
    )
    generations: Annotated[int, Field(ge=0, le=1000)] = _search(3, "The most generations after the original.")
    patience: Count = _search(2, "Stop after this many mutated generations with no gain.")
    samples: Annotated[int, Field(ge=1, le=128)] = _search(16, "The most samples in one call.")
    temperature: Annotated[float, Field(gt=0, le=2)] = _search(0.9, "For calls after the first answer.", "T")
    without: tuple[Part, ...] = _search((), "Leave out a part of the default method.")
    elite: Literal["best", "roulette"] = _search("roulette", "Which prompt is carried over.")
    mutator: Literal["words", "model"] = _search("words", "What changes a prompt.")
    max_tokens: ReplyTokens | None = option(
        None, "For each reply.", group=MODEL, shown="256 embedded, else 1024"
    )
    escalate: Name | None = option(None, "A dearer model, for the tasks left unverified.", "NAME", MODEL)
    rewriter: Name | None = option(None, "Another model, for rewriting prompts.", "NAME", MODEL)
    models: tuple[ModelEntry, ...] = option((), None)

    @property
    def reply_tokens(self) -> int:
        """The limit for a reply. The embedded model needs less, as it writes only the function's body."""
        return self.max_tokens or (256 if self.embedded else 1024)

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
        rules = (
            (self.method == "direct", {"population_size", "generations"}),
            (self.method != "epic", {"patience", "elite", "mutator"}),
            (self.method != "epic" or self.preset, {"samples", "temperature", "without"}),
            (not self._mutates_words, set(WordSettings.OPTIONS)),
            (not self.rewrites, {"rewriter"}),
            (self.word_choice != "top", {"top_n"}),
            (self.word_choice != "threshold", {"similarity_threshold"}),
        )
        return {name for applies, names in rules if applies for name in names}

    def helpers(self) -> dict[str, ModelSpec]:
        names = {ESCALATE: self.escalate, REWRITER: self.rewriter if self.rewrites else None}
        return {role: self._model_named(name) for role, name in names.items() if name}

    def for_role(self, role: str) -> Self:
        """The settings of a search by the model in this role."""
        return self.model_copy(update=dict(self.roles()[role]))

    def _model_named(self, name: str) -> ModelSpec:
        entry = next((one for one in self.models if one.model == name), ModelEntry(model=name))
        return entry.spec.model_copy(update={"base_url": entry.base_url or self.base_url})

    @property
    def _mutates_words(self) -> bool:
        # As published, the model writes generation 1.
        return self.method == "epic" and self.mutator == "words" and self.generations > bool(self.preset)

    def word_mutator(self) -> WordMutator | None:
        return self.words() if self._mutates_words else None

    @model_validator(mode="before")
    @classmethod
    def _defaults_of_the_method(cls, values: dict[str, Any]) -> dict[str, Any]:
        if values.get("preset") == "paper":
            return {"tests": "generated"} | values
        return {"population_size": 2} | values if values.get("method", "epic") == "epic" else values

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
