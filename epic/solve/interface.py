"""What a user's own method may rely on. Built-in methods use more of `SolveSearch`, which is internal."""

from typing import Protocol

from epic.core.evaluation import Evaluation
from epic.core.prompt import Prompt


class Search(Protocol):
    """One task's search. Its answer is the earliest attempt of those that pass the most visible tests.

    When the allowance is spent, the next call ends the method with an exception that it must let pass.
    """

    @property
    def original(self) -> Prompt:
        """The task's prompt. Its section "description" holds the docstring."""

    @property
    def seed(self) -> int:
        """The seed for the method's own random choices."""

    def attempt(self, prompt: Prompt, temperature: float = 0.0) -> Evaluation:
        """Ask the model for one program, and run it against the visible tests."""

    def mutate(self, prompt: Prompt, seed: int) -> Prompt:
        """Change a prompt with the run's `--mutator`."""

    def chat(self, message: str, temperature: float = 0.0) -> str:
        """Ask the model anything else, and return its reply."""
