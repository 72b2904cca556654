"""What the gateway keeps: a ledger for one run, and a cache that runs share."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any, Literal, Protocol

from epic.core.calls import Reply, Request, Usage
from epic.core.seeds import digest


def call_key(model_identity: str, request: Request) -> str:
    """Return the key under which a reply to this request is stored. Calls with equal keys share a reply.

    Changing how it is computed makes every stored reply unreachable.
    """
    return digest(
        model_identity,
        [(message.role, message.content) for message in request.messages],
        request.prefill,
        request.stop,
        request.max_tokens,
        request.n,
        float(request.temperature),
        request.seed if request.temperature else None,
        *([request.effort] if request.effort else []),
    )


@dataclass(frozen=True, slots=True)
class Cost:
    """An amount of tokens, and its price in dollars."""

    usage: Usage
    usd: float | None = None
    """None if no price was known."""


@dataclass(frozen=True, slots=True)
class Call:
    """One step of a search: what it asked, and what it was told."""

    scope: str
    position: int
    """Counts from 0 within the scope."""
    purpose: str
    key: str
    request: Request
    reply: Reply | None
    """None if the model could never answer this request, for the reason in `error`."""
    bill: Cost | None = None
    """None for a cache hit. It differs from the reply's usage if another process reached the cache first."""
    error: str = ""
    """Beside a reply: why that reply is of no use."""

    @property
    def set_aside(self) -> bool:
        """Whether another version's search made it, for an item that was then started again.

        Its reply can still be reused and its bill still counts, but it is no part of any result.
        """
        return self.scope.startswith(SET_ASIDE)


SET_ASIDE = "[version "


def set_aside_mark(version: int) -> str:
    """The prefix of the scopes and record kinds that hold this search version's unfinished work."""
    return f"{SET_ASIDE}{version}] "


DISCARDED = "discarded"
"""The purpose of a call that was paid for and then made again with more room. No search counts it."""

ChargeState = Literal["open", "lost", "settled"]
"""open: in flight, or left by a kill. lost: no reply came, but the server may have charged."""


@dataclass(frozen=True, slots=True)
class Charge:
    """What one attempt at a call takes from the budget. It is an upper bound until the server bills it."""

    scope: str
    position: int
    cost: Cost
    state: ChargeState


class Cache(Protocol):
    """Replies by `call_key`. Safe to use from many threads. A broken cache misses, and never raises."""

    def get(self, key: str) -> Reply | None:
        """Return the reply for this key, or None."""

    def put(self, key: str, reply: Reply) -> Reply:
        """Keep the reply unless the key already has one. Return the one that is kept."""


class Ledger(Protocol):
    """A run's calls and charges. Safe to use from many threads. Each write is atomic and outlives a kill."""

    def call(self, scope: str, position: int) -> Call | None:
        """Return the call at this position of the search called `scope`, or None."""

    def reply(self, key: str) -> Reply | None:
        """Return a usable reply that any call of this run got for the key, or None."""

    def calls(self) -> Iterator[Call]:
        """Yield every call, oldest first."""

    def charges(self) -> Iterator[Charge]:
        """Yield every charge, oldest first."""

    def record(self, call: Call) -> None:
        """Add a call that cost nothing."""

    def reserve(self, scope: str, position: int, bound: Cost) -> int:
        """Open a charge of `bound`, the most that a call may cost, and return the charge's number."""

    def settle(self, charge: int, cost: Cost, call: Call) -> None:
        """Close the charge at `cost`, and add the call that it paid for."""

    def abandon(self, charge: int, *, billed: bool) -> None:
        """Close a charge that brought no reply. If it may have been billed it stays, as lost."""

    def sync(self) -> None:
        """Make the writes so far outlive a power cut too."""

    def fact(self, name: str) -> Any | None:
        """Return the fact with this name, or None.

        A fact is a JSON value that a search's decisions depend on, such as a prompt's token count.
        """

    def establish(self, name: str, value: Any) -> Any:
        """Keep the fact unless it is already known. Return the value that is kept."""
