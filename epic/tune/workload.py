"""What the tuner needs to know of the bugs or tasks that a template is for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, runtime_checkable

from epic.core.calls import ModelClient, Request, TokenCounter, Usage
from epic.core.prompt import Prompt
from epic.models.prices import Price
from epic.operators.genome import Genome


@dataclass(frozen=True, slots=True)
class Trial:
    """One template on one item."""

    solved: bool = False
    progress: float = 0.0
    tokens: int = 0
    wrong: str = ""
    """A failed attempt, for the model to learn from. It holds no true fix and no hidden test."""
    error: str = ""
    cause: str = ""
    """The kind of failure. Reflection reads failures of one kind together."""
    values: Mapping[str, str] = field(default_factory=dict)
    """With `answer`, a success as a worked example: the placeholders' values, and the model's reply."""
    answer: str = ""
    misleads: bool = False
    """It is unsolved, yet passes every check that a real run has, so that no further prompt is tried."""
    output_tokens: int = 0
    reasoning_tokens: int = 0
    cut_thinking: bool = field(default=False, compare=False)
    """It ran out of tokens while the model thought. That says nothing of the template, so it runs again."""
    graded: bool = False
    """Its progress is a metric's score, which is what the user wants more of."""
    label: str = ""
    """Under macro-F1, the row's class. Its progress then only guides the search."""
    named: str = ""
    """Under macro-F1, the class that the reply names."""

    @property
    def worth(self) -> float:
        """What it adds to the number solved."""
        return (
            self.progress
            if self.graded and not self.label and not self.progress.is_integer()
            else int(self.solved)
        )

    def usd(self, price: Price) -> float:
        """Return the trial's cost in dollars."""
        return price.cost(Usage(self.tokens - self.output_tokens, self.output_tokens))

    @property
    def ends_a_run(self) -> bool:
        return self.solved or self.misleads


def in_turn(tried: Sequence[Trial]) -> Trial:
    """Return several prompts' trials on one item as one: the last one's result, at the cost of all."""
    tokens, output = sum(one.tokens for one in tried), sum(one.output_tokens for one in tried)
    return replace(tried[-1], tokens=tokens, output_tokens=output)


class Workload(Protocol):
    """Turns a template and an item into calls to a model, and scores the replies."""

    @property
    def default(self) -> Prompt:
        """The template to beat, with only the parts that a trial uses."""

    @property
    def genome(self) -> Genome:
        """What may vary in the template."""

    def requests(self, template: Prompt, item: str, counter: TokenCounter) -> list[Request]:
        """Return the calls that a trial may make, without what later ones repeat. May raise TaskError."""

    def attempt(self, template: Prompt, item: str, client: ModelClient) -> Trial:
        """Run one trial. Its sampling seeds depend on the item alone, which pairs the templates."""

    def accepts(self, template: Prompt) -> bool:
        """Return whether the template is valid, and holds no answer from the training items."""

    def to_toml(self, template: Prompt) -> str:
        """Return the template as the file that its job reads."""


@runtime_checkable
class WholeSearches(Protocol):
    """A workload whose trial is a whole search, of which `requests` tells only the start."""

    @property
    def trial_allowance(self) -> int: ...


@runtime_checkable
class Sequenced(Protocol):
    """A workload whose job can try several prompts in turn, until its own tests pass."""

    def sequence_toml(self, templates: Sequence[Prompt]) -> str: ...


def genome_of(workload: Workload) -> Genome:
    """Return the workload's genome. Without the word vectors, examples cannot be chosen by similarity."""
    from epic.operators.words import retrieval  # NumPy is slow to import.

    genome = workload.genome
    if "example_choice" not in genome.choices or retrieval.has_vectors():
        return genome
    forms = [one for one in genome.forms if ("example_choice", "nearest") not in one.settings]
    return replace(genome, choices={**genome.choices, "example_choice": ("fixed",)}, forms=forms)
