"""The settings of `epic solve`."""

from collections.abc import Mapping
from functools import partial
from typing import Annotated, Any, Literal, Self

from pydantic import Field, model_validator

from epic.core.registry import Plugin
from epic.core.settings import Count, Name, option
from epic.models.spec import MODEL, ModelSpec
from epic.operators.words.mutator import WordMutator
from epic.operators.words.settings import WordSettings
from epic.runs.settings import SEARCH, ReplyTokens, RunSettings

Part = Literal[
    "brevity",
    "imports",
    "agreement",
    "questions",
    "early-stop",
    "trimming",
    "forms",
    "rewriting",
]
ESCALATE, REWRITER = "escalate", "rewriter"
"""The roles of the further models."""
EVOLUTION = (
    "population_size",
    "generations",
    "patience",
    "elite",
    "mutator",
    "selection",
    "crossover",
    "fitness",
)
"""The settings of every method that evolves a population."""
_PLUGIN_ALLOWANCE = 20_000
"""The default for a method that does not say how much it may spend."""
_search = partial(option, group=SEARCH)


class SolveSettings(WordSettings, RunSettings):
    method: Name = option("forms", "How to search.", plugin="method")
    tries: Count | None = option(None, "The most programs for each task.", shown="the method's own")
    tests: str = option(
        "auto",
        "The tests that guide the search. auto: examples, or else generated.",
        "auto|generated|examples|FILE",
        file=True,
    )
    templates: str | None = option(
        None, "The prompts that ask for code.", "FILE.toml", file=True, checksummed=True
    )
    preset: Literal["paper"] | None = _search(None, "The method as published.")
    population_size: Annotated[int, Field(ge=2, le=1000)] = _search(
        5, "Prompts in a generation.", shown="2; 5 with a preset or baseline"
    )
    generations: Annotated[int, Field(ge=0, le=1000)] = _search(3, "The most generations after the original.")
    patience: Count = _search(2, "Stop after this many mutated generations with no gain.")
    samples: Annotated[int, Field(ge=1, le=128)] = _search(16, "The most samples in one call.")
    temperature: Annotated[float, Field(gt=0, le=2)] = _search(0.9, "For calls after the first answer.", "T")
    confirm: bool = _search(False, "Draw a second program even if the first passes the visible tests.")
    without: tuple[Part, ...] = _search((), "Leave out a part of the default method.")
    elite: Literal["best", "roulette"] = _search("roulette", "Which prompt is carried over.")
    mutator: Name = _search("words", "What changes a prompt.", plugin="mutator")
    crossover: Name | None = _search(None, "What joins two prompts.", shown="none", plugin="crossover")
    selection: Name = _search("weighted", "What chooses the parents.", plugin="selection")
    fitness: Name | None = _search(
        None, "What parents are chosen by.", shown="the method's own", plugin="fitness"
    )
    max_tokens: ReplyTokens | None = option(
        None, "For each reply.", group=MODEL, shown="256 embedded, else 1024"
    )
    escalate: Name | None = option(None, "A dearer model, for the tasks left unverified.", "NAME", MODEL)
    rewriter: Name | None = option(None, "Another model, for rewriting prompts.", "NAME", MODEL)

    @property
    def reply_tokens(self) -> int:
        """The limit for a reply. The embedded model needs less, as it writes only the function's body."""
        return self.max_tokens or (256 if self.embedded else 1024)

    @property
    def prompts(self) -> int:
        """The most times that a search may ask for code."""
        return self.tries or 1 + self.population_size * self.generations

    @property
    def uses_tests(self) -> bool:
        return self.trait("uses_tests") is not False

    @property
    def model_mutates(self) -> bool:
        """Whether the mutator may ask a model."""
        mutator = self.plugins().get("mutator")
        return mutator is not None and "rewriter" not in self.unused_by({"mutator": mutator})

    def trait(self, name: str) -> Any:
        """What the method has registered under this name, if anything."""
        return self.plugins()["method"].traits.get(name)

    def uses(self, part: Part) -> bool:
        return part not in self.without

    def unused(self) -> set[str]:
        # As published, the model writes generation 1, so that mutation begins in generation 2.
        first_mutants = 2 if self.plugins()["method"].name == "paper" else 1
        rules = (
            (self.generations < first_mutants, set(WordSettings.OPTIONS)),
            (self.generations < 2, {"selection", "crossover"}),
            (self.population_size < 3, {"crossover"}),
            (self.plugins()["method"].name == "direct", {"tries"}),
            (self.word_choice != "top", {"top_n"}),
            (self.word_choice != "threshold", {"similarity_threshold"}),
        )
        return super().unused() | {name for applies, names in rules if applies for name in names}

    def helpers(self) -> dict[str, ModelSpec]:
        names = {ESCALATE: self.escalate, REWRITER: None if "rewriter" in self.unused() else self.rewriter}
        return {role: self.model_named(name) for role, name in names.items() if name}

    def for_role(self, role: str) -> Self:
        """The settings of a search by the model in this role."""
        return self.model_copy(update=dict(self.roles()[role]))

    def word_mutator(self) -> WordMutator | None:
        return None if "vectors" in self.unused() else self.words()

    @classmethod
    def plugins_of(cls, values: Mapping[str, Any]) -> dict[str, Plugin]:
        """`--preset paper` is another spelling of `--method paper`."""
        return super().plugins_of({**values, "method": "paper"} if values.get("preset") else values)

    @classmethod
    def plugin_defaults(cls, values: Mapping[str, Any]) -> dict[str, Any]:
        bounded = "worst_case" in cls.plugins_of(values)["method"].traits
        defaults: dict[str, Any] = {} if bounded else {"allowance": _PLUGIN_ALLOWANCE}
        return (
            defaults | ({"method": "epic"} if values.get("preset") else {}) | super().plugin_defaults(values)
        )

    @model_validator(mode="after")
    def _preset_fits(self) -> Self:
        if self.preset and self.method not in ("epic", "paper"):
            raise ValueError(f"--preset paper sets up the epic method, so it cannot go with {self.method}.")
        return self
