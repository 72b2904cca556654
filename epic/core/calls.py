"""Requests to a model, its replies, and the protocol that every model follows."""

from dataclasses import dataclass, field
from typing import Literal, Protocol

from epic.core.seeds import UNLESS_DEFAULT


@dataclass(frozen=True, slots=True)
class Message:
    """One turn of a chat."""

    role: Literal["system", "user", "assistant"]
    content: str


@dataclass(frozen=True, slots=True)
class Request:
    """What is asked of a model. Equal requests share a cache entry."""

    messages: tuple[Message, ...]
    max_tokens: int
    """The limit on each sample's answer. The gateway adds room for a model that thinks first."""
    temperature: float = 0.0
    n: int = 1
    """The number of samples to draw."""
    seed: int = 0
    """The sampling seed, in 0..2**31. It is ignored at temperature 0."""
    prefill: str = ""
    """The start of the reply, for a model that `can_prefill`. Samples hold only what follows it."""
    stop: tuple[str, ...] = ()
    """Samples end before the first of these. A server may ignore them."""
    effort: str = field(default="", metadata=UNLESS_DEFAULT)
    """The reasoning effort, such as "low", in place of the model's own."""
    up_to_n: bool = field(default=False, metadata=UNLESS_DEFAULT)
    """If true, fewer than `n` samples may come back, to save reasoning tokens or to fit the budget."""
    thinking: int = field(default=0, metadata=UNLESS_DEFAULT)
    """Extra output tokens for each sample's reasoning. The gateway sets it. The cache key omits it."""

    @property
    def output_limit(self) -> int:
        """The most tokens that one sample may be billed for: its answer and its reasoning."""
        return self.max_tokens + self.thinking


@dataclass(frozen=True, slots=True)
class Sample:
    """One completion of a request."""

    text: str
    """The answer, without any reasoning and without the request's `prefill`."""
    truncated: bool = False
    """True if a limit or a filter ended the answer before the model did."""
    cut_thinking: bool = field(default=False, metadata=UNLESS_DEFAULT, compare=False)
    """True if reasoning used up the output limit. The gateway never passes such a sample to a search."""


@dataclass(frozen=True, slots=True)
class Usage:
    """The tokens of one call, or the sum of several."""

    prompt_tokens: int = 0
    output_tokens: int = 0
    """All output, including any hidden reasoning."""
    estimated: bool = False
    """True if the server gave no count, so that EPiC estimated it."""
    reasoning_tokens: int = field(default=0, metadata=UNLESS_DEFAULT, compare=False)
    """The part of the output that was thinking."""
    cached_tokens: int = field(default=0, metadata=UNLESS_DEFAULT)
    """The part of the prompt that the provider read from its own cache."""
    service_tier: str = field(default="", metadata=UNLESS_DEFAULT)
    """The tier that served the call, if the server names one. It decides the price. A sum has none."""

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
    """The samples that a request brought, and what they cost."""

    samples: tuple[Sample, ...]
    usage: Usage
    """The tokens that the server billed."""
    unread_tokens: int = 0
    """Prompt tokens that the server seems to have cut. A search counts them, so that a cut is no saving."""
    usd_uncached: float | None = field(default=None, metadata=UNLESS_DEFAULT, compare=False)
    """The price in dollars without any cache, EPiC's or the provider's. The gateway sets it."""

    @property
    def tokens(self) -> int:
        """The tokens that a search is charged: those billed, and those of the prompt that were cut."""
        return self.usage.total + self.unread_tokens


class TokenCounter(Protocol):
    """What a prompt builder needs to know of a model. A run records these answers, for resume and replay."""

    @property
    def can_prefill(self) -> bool:
        """Whether the model continues a reply that `Request.prefill` starts.

        An endpoint says what its server offers. A `ModelClient` has tried it, so searches ask their client.
        """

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
        """The model's name, as the user gave it."""

    @property
    def identity(self) -> str:
        """A text that is equal for models whose cached replies may be shared. It holds no secret."""

    @property
    def adaptations(self) -> dict[str, str]:
        """Request fields that the server refused, each with what is done instead."""

    def check(self) -> None:
        """Raise InputError unless the model can be reached. Spends no token."""

    def bound(self, request: Request) -> int:
        """Return an upper bound on the prompt tokens of one call, which the budget sets aside."""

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
        """The tokens that this search has used so far, cache hits included."""

    @property
    def spent(self) -> int:
        """The part of `tokens` that counts against the allowance. Thinking may have one of its own."""

    def ask(self, request: Request, purpose: str) -> Reply:
        """Return `request.n` samples, or fewer if the allowance ends; with none, raise AllowanceSpent.

        With `request.up_to_n`, a model that thinks returns one.
        `purpose` says in the ledger where the tokens went: "code", "tests", "rewrite" and so on.
        """
