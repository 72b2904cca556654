"""Requests to a model, its replies, and the protocol that every model follows."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

from epic.core.seeds import UNLESS_DEFAULT


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class Request:
    """What is asked of a model. Equal requests share a cache entry."""

    messages: tuple[Message, ...]
    max_tokens: int
    """For each sample's answer. The gateway adds room for a model that thinks first."""
    temperature: float = 0.0
    n: int = 1
    seed: int = 0
    """Tells one draw from another, in 0..2**31. Ignored at temperature 0."""
    prefill: str = ""
    """The start of the reply, for a model that `can_prefill`. Samples hold only what follows it."""
    stop: tuple[str, ...] = ()
    """Samples end before the first of these. A server may ignore them."""
    effort: str = field(default="", metadata=UNLESS_DEFAULT)
    """The reasoning effort, such as "low", in place of the model's own."""
    up_to_n: bool = field(default=False, metadata=UNLESS_DEFAULT)
    """Further samples only share the prompt's cost. Thinking, or a tiny budget, makes do with fewer."""
    thinking: int = field(default=0, metadata=UNLESS_DEFAULT)
    """The room for each sample's thinking. The gateway sets it, and it is no part of the cache key."""

    @property
    def output_limit(self) -> int:
        return self.max_tokens + self.thinking


@dataclass(frozen=True, slots=True)
class Sample:
    text: str
    truncated: bool = False
    cut_thinking: bool = field(default=False, metadata=UNLESS_DEFAULT, compare=False)
    """Thinking took the room that the answer needed. No search is given such a sample."""


@dataclass(frozen=True, slots=True)
class Usage:
    prompt_tokens: int = 0
    output_tokens: int = 0
    """Including any hidden reasoning."""
    estimated: bool = False
    """The server gave no count."""
    reasoning_tokens: int = field(default=0, metadata=UNLESS_DEFAULT, compare=False)
    """The part of the output that was thinking."""
    cached_tokens: int = field(default=0, metadata=UNLESS_DEFAULT)
    """The part of the prompt that the provider read from its own cache."""
    service_tier: str = field(default="", metadata=UNLESS_DEFAULT)
    """Of a single call, if the server names one. It decides the price."""

    @property
    def total(self) -> int:
        return self.prompt_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.prompt_tokens + other.prompt_tokens,
            self.output_tokens + other.output_tokens,
            self.estimated or other.estimated,
            self.reasoning_tokens + other.reasoning_tokens,
            self.cached_tokens + other.cached_tokens,
        )


@dataclass(frozen=True, slots=True)
class Reply:
    samples: tuple[Sample, ...]
    usage: Usage
    """What the bill says."""
    unread_tokens: int = 0
    """Prompt tokens that the server seems to have cut. A search counts them, so that a cut is no saving."""
    usd_uncached: float | None = field(default=None, metadata=UNLESS_DEFAULT, compare=False)
    """In a ledger: its price had nothing been cached, here or by the provider."""

    @property
    def tokens(self) -> int:
        """What a search counts."""
        return self.usage.total + self.unread_tokens


class TokenCounter(Protocol):
    """What a prompt builder needs to know of a model. A run records these answers, for resume and replay."""

    @property
    def can_prefill(self) -> bool:
        """Whether the model continues a reply that `Request.prefill` starts."""

    @property
    def is_small(self) -> bool:
        """Whether the model is known to have so few parameters that it needs short, simple prompts."""

    @property
    def in_process(self) -> bool:
        """Whether EPiC runs the model itself. Such a model honours `Request.n` and never thinks."""

    @property
    def context(self) -> int | None:
        """The most tokens that prompt and sample may have together, if known."""

    def count(self, request: Request) -> int:
        """Return the prompt's tokens, as well as can be told without a call."""


class Model(TokenCounter, Protocol):
    """A language model. Safe to call from many threads. Only the gateway calls `complete`.

    A model that may think also has `reasoning_room`: the tokens to allow for that at first, or 0 if unknown.
    """

    @property
    def name(self) -> str:
        """As the user spells it."""

    @property
    def identity(self) -> str:
        """Equal for models whose replies may be shared. Holds no secret."""

    @property
    def adaptations(self) -> dict[str, str]:
        """Request fields that the server refused, each with what is done instead."""

    def check(self) -> None:
        """Raise InputError unless the model can be reached. Spends no token."""

    def bound(self, request: Request) -> int:
        """A number of prompt tokens that one call for this request cannot exceed."""

    def complete(self, request: Request) -> Reply:
        """Make one billed call, for between 1 and `request.n` samples.

        Raises CallFailed if another try may work. Raises TaskError if this request can never succeed,
        and Paused if no request can for now: neither was billed, unless the reason is "interrupted".
        """

    def close(self) -> None:
        """Release resources. Calls that are waiting or unfinished raise Paused("interrupted")."""


class ModelClient(TokenCounter, Protocol):
    """One search's access to a model, through the gateway."""

    @property
    def tokens(self) -> int:
        """Counted so far, cache hits included."""

    @property
    def spent(self) -> int:
        """The part of `tokens` that counts against the allowance. Thinking may have one of its own."""

    def ask(self, request: Request, purpose: str) -> Reply:
        """Return `request.n` samples, or fewer if the allowance ends; with none, raise AllowanceSpent.

        With `request.up_to_n`, a model that thinks returns one.
        `purpose` says in the ledger where the tokens went: "code", "tests", "rewrite" and so on.
        """
