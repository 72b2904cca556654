"""Requests to a model, its replies, and the protocol that every model follows."""

from dataclasses import dataclass
from typing import Literal, Protocol


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class Request:
    """Everything that decides a reply, and nothing else: equal requests share a cache entry."""

    messages: tuple[Message, ...]
    max_tokens: int
    """For each sample."""
    temperature: float = 0.0
    n: int = 1
    seed: int = 0
    """Tells one draw from another, in 0..2**31. Ignored at temperature 0."""
    prefill: str = ""
    """The start of the reply, for a model that `can_prefill`. Samples hold only what follows it."""
    stop: tuple[str, ...] = ()
    """Samples end before the first of these. A server may ignore them."""


@dataclass(frozen=True, slots=True)
class Sample:
    text: str
    truncated: bool = False


@dataclass(frozen=True, slots=True)
class Usage:
    prompt_tokens: int = 0
    output_tokens: int = 0
    """Including any hidden reasoning."""
    estimated: bool = False
    """The server gave no count."""

    @property
    def total(self) -> int:
        return self.prompt_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.prompt_tokens + other.prompt_tokens,
            self.output_tokens + other.output_tokens,
            self.estimated or other.estimated,
        )


@dataclass(frozen=True, slots=True)
class Reply:
    samples: tuple[Sample, ...]
    usage: Usage
    """What the bill says."""
    unread_tokens: int = 0
    """Prompt tokens that the server seems to have cut. A search counts them, so that a cut is no saving."""

    @property
    def tokens(self) -> int:
        """What a search counts."""
        return self.usage.total + self.unread_tokens


class Model(Protocol):
    """A language model. Safe to call from many threads. Only the gateway calls `complete`."""

    @property
    def name(self) -> str:
        """As the user spells it."""

    @property
    def identity(self) -> str:
        """Equal for models whose replies may be shared. Holds no secret."""

    @property
    def can_prefill(self) -> bool: ...

    @property
    def context(self) -> int | None:
        """The most tokens that prompt and sample may have together, if known."""

    @property
    def adaptations(self) -> dict[str, str]:
        """Request fields that the server refused, each with what is done instead."""

    def check(self) -> None:
        """Raise InputError unless the model can be reached. Spends no token."""

    def count(self, request: Request) -> int:
        """The prompt's tokens, as well as can be told without a call."""

    def bound(self, request: Request) -> int:
        """A number of prompt tokens that one call for this request cannot exceed."""

    def complete(self, request: Request) -> Reply:
        """Make one billed call, for between 1 and `request.n` samples.

        Raises CallFailed if another try may work. Raises TaskError if this request can never succeed,
        and Paused if no request can for now: neither was billed, unless the reason is "interrupted".
        """

    def close(self) -> None:
        """Release resources. Calls that are waiting or unfinished raise Paused("interrupted")."""


class ModelClient(Protocol):
    """One search's access to a model, through the gateway."""

    @property
    def can_prefill(self) -> bool: ...

    @property
    def context(self) -> int | None: ...

    @property
    def tokens(self) -> int:
        """Counted so far, cache hits included."""

    def count(self, request: Request) -> int: ...

    def ask(self, request: Request, purpose: str) -> Reply:
        """Return `request.n` samples, or fewer if the allowance ends; with none, raise AllowanceSpent.

        `purpose` says in the ledger where the tokens went: "code", "tests", "rewrite" and so on.
        """
