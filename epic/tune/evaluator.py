"""What the tuner needs in order to score a prompt on an item. An evaluator knows nothing of searches."""

from abc import ABC, abstractmethod
from collections.abc import Hashable, Sequence

from epic.core.prompt import Prompt
from epic.operators.genome import Genome
from epic.tune.workload import Trial

Pair = tuple[Prompt, str]
"""A prompt, and an item's name."""


class Evaluator(ABC):
    """Scores prompts with a model and a metric, a repair, a user's function or a recorded table."""

    genome: Genome
    """The prompt to beat, and what may vary in it."""

    @abstractmethod
    def evaluate(self, pairs: Sequence[Pair], room: float) -> dict[Pair, Trial]:
        """Run the first of these trials, as many as `room` tokens are sure to cover.

        Returns:
            The trials that ran. It is empty if not even the first has room.
        """

    def longest(self, prompt: Prompt, item: str) -> int:
        """Return the room that this trial needs in order to start, if that is known beforehand."""
        return 0

    def input_tokens(self, prompt: Prompt, item: str) -> int | None:
        """Return the tokens that this trial sends, if they can be counted without running it."""
        return None

    def accepts(self, prompt: Prompt) -> bool:
        """Return whether the prompt is valid. An invalid one is never evaluated."""
        return True

    def behaviour(self, prompt: Prompt, items: Sequence[str]) -> Hashable:
        """Return a key that is equal for prompts whose trials on these items cannot differ."""
        return prompt

    def repeats(self, prompt: Prompt, original: Prompt, trials: dict[str, Trial]) -> bool:
        """Return whether the prompt would do just what the original did in these trials, at no cost."""
        return False

    def class_of(self, item: str) -> str:
        """Return the item's class in a classification, or else ""."""
        return ""

    def to_toml(self, prompt: Prompt) -> str:
        """Return the prompt as a template file, or "" if it has no such form."""
        return ""
