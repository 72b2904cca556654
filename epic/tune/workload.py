"""What the tuner needs to know of the bugs or tasks that a template is for."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

from epic.core.calls import ModelClient, Request
from epic.core.prompt import Prompt, Value
from epic.repair.prompt_builder import TokenCounter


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
    sent: Sequence[str] = field(default=(), compare=False)
    """The joined prompts that it sent, such as "initiation". By default, the purposes of its calls."""
    output_tokens: int = field(default=0, compare=False)


class Workload(Protocol):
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
