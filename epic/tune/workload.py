"""What the tuner needs to know of the bugs or tasks that a template is for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import Protocol, runtime_checkable

from epic.core.calls import ModelClient, Request, TokenCounter, Usage
from epic.core.prompt import Prompt, Value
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
    # Format 1's first records lack the rest, so a replay does not compare it.
    values: Mapping[str, str] = field(default_factory=dict, compare=False)
    """With `answer`, a success as a worked example: the placeholders' values, and the model's reply."""
    answer: str = field(default="", compare=False)
    misleads: bool = field(default=False, compare=False)
    """It is unsolved, yet passes every check that a real run has, so that no further prompt is tried."""
    output_tokens: int = field(default=0, compare=False)
    reasoning_tokens: int = field(default=0, compare=False)
    cut_thinking: bool = field(default=False, compare=False)
    """It ran out of room while the model thought, which says nothing of the template."""
    graded: bool = field(default=False, compare=False)
    """Its progress is a metric's score, which is what the user wants more of."""

    @property
    def worth(self) -> float:
        """What it adds to the number solved."""
        return self.progress if self.graded and not self.progress.is_integer() else int(self.solved)

    def usd(self, price: Price) -> float:
        return price.cost(Usage(self.tokens - self.output_tokens, self.output_tokens))

    @property
    def ends_a_run(self) -> bool:
        return self.solved or self.misleads


def in_turn(tried: Sequence[Trial]) -> Trial:
    """Several prompts on one item, as one trial: the last one's result, at the cost of all."""
    tokens, output = sum(one.tokens for one in tried), sum(one.output_tokens for one in tried)
    return replace(tried[-1], tokens=tokens, output_tokens=output)


class Workload(Protocol):
    """Runs a template on an item. With a `genome`, more than its wording and `choices` may vary."""

    @property
    def default(self) -> Prompt:
        """The template to beat, with only the parts that a trial uses."""

    @property
    def choices(self) -> Mapping[str, Sequence[Value]]:
        """The values that each setting may be given. Numbers ascend."""

    def requests(self, template: Prompt, item: str, counter: TokenCounter) -> list[Request]:
        """The calls that a trial may make, without what they learn from each other. May raise TaskError."""

    def attempt(self, template: Prompt, item: str, client: ModelClient) -> Trial:
        """Its sampling seeds depend on the item, and not on the template."""

    def accepts(self, template: Prompt) -> bool: ...

    def to_toml(self, template: Prompt) -> str: ...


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
    """Without the word vectors, examples cannot be chosen by similarity."""
    from epic.operators.words import retrieval  # NumPy is slow to import.

    genome: Genome = getattr(workload, "genome", None) or Genome(workload.default, workload.choices)
    if "example_choice" not in genome.choices or retrieval.has_vectors():
        return genome
    forms = [one for one in genome.forms if ("example_choice", "nearest") not in one.settings]
    return replace(genome, choices={**genome.choices, "example_choice": ("fixed",)}, forms=forms)
