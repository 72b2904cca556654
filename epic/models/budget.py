"""The cap on a run's bill, and the running totals."""

import math
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, replace

from epic.core.calls import Reply, Usage
from epic.core.errors import InputError, Paused
from epic.core.ledger import DISCARDED, Call, Cost, Ledger
from epic.models.halt import Halt
from epic.models.prices import Price

_PICO = 10**12  # Sums of whole picodollars are exact, and so the same in any order.


@dataclass(frozen=True, slots=True)
class Budget:
    """Caps on the bill of a whole run, resumes included."""

    tokens: int | None = None
    usd: float | None = None
    price: Price | None = None

    def __post_init__(self) -> None:
        for option, cap in (("--budget-tokens", self.tokens), ("--budget-usd", self.usd)):
            if cap is not None and not 0 <= cap < math.inf:
                raise InputError(f"{option} must be a number, 0 or more, not {cap}.")
        if self.usd is not None and self.price is None:
            raise InputError(
                "--budget-usd needs a price, and none is known for this model at this address. "
                "Give --price-input and --price-output, in dollars a million tokens, or use --budget-tokens."
            )

    @property
    def capped(self) -> bool:
        return self.tokens is not None or self.usd is not None

    def cost(self, usage: Usage) -> Cost:
        return Cost(usage, self.price.cost(usage) if self.price else None)

    def bound(self, usage: Usage) -> Cost:
        """At the dearest service tier that the call may be given."""
        return Cost(usage, self.price.most(usage) if self.price else None)


@dataclass(frozen=True, slots=True)
class Totals:
    calls: int = 0
    """Answered calls. Like the three counts of tokens that follow, it includes cache hits."""
    cached_calls: int = 0
    prompt_tokens: int = 0
    output_tokens: int = 0
    tokens: int = 0
    billed_tokens: int = 0
    """Of the calls that the model answered."""
    lost_tokens: int = 0
    """The most that may have been billed besides, for calls whose reply never came."""
    usd: float | None = None
    """The price of `billed_tokens`, if known."""
    estimated: bool = False
    """Some counts are ours, because the server gave none."""
    reasoning_tokens: int = 0
    """The part of `output_tokens` that was thinking."""
    cached_prompt_tokens: int = 0
    """The part of `billed_tokens` that the provider read from its own cache."""
    discarded_tokens: int = 0
    """The part of `tokens` in calls that were made again with more room."""
    usd_uncached: float | None = None
    """The price of `tokens` had nothing been cached, here or by the provider."""


def counted(reply: Reply) -> Usage:
    """A reply's usage as a search counts it: with the whole prompt, even if the server cut it."""
    return reply.usage + Usage(prompt_tokens=reply.unread_tokens)


@dataclass(frozen=True, slots=True)
class _Amount:
    tokens: int = 0
    picodollars: int = 0

    def __add__(self, other: "_Amount") -> "_Amount":
        return _Amount(self.tokens + other.tokens, self.picodollars + other.picodollars)

    def __sub__(self, other: "_Amount") -> "_Amount":
        return _Amount(self.tokens - other.tokens, self.picodollars - other.picodollars)


class Meter:
    """The ledger's sums, in memory, and the rule that spent plus reserved never passes a cap."""

    def __init__(self, budget: Budget, ledger: Ledger, halt: Halt) -> None:
        self._budget = budget
        self._halt = halt
        self._spent = self._reserved = self._billed = _Amount()
        self._counted = Usage()
        self._calls = self._cached_calls = self._billed_calls = self._lost_tokens = 0
        self._priced_calls = self._cached_prompt_tokens = self._discarded_tokens = 0
        self._uncached: int | None = 0
        """In picodollars. None once a reply has no price."""
        self._last_loss = ""
        for call in ledger.calls():
            self.count(call)
        for charge in ledger.charges():
            self.spend(charge.cost, lost=charge.state != "settled")

    @contextmanager
    def hold(self, bounds: Sequence[Cost]) -> Iterator[int]:
        """Set aside the first of these that can ever fit, and yield its place. `spend` before leaving.

        It waits for other calls to settle if need be.
        """
        amounts = list(map(self._amount, bounds))
        with self._halt.changed:
            self._halt.check()
            while True:
                amount = next((one for one in amounts if self._within(self._spent + one)), None)
                if amount is None:
                    raise Paused(
                        "budget", self._shortfall(amounts[-1], "the next call", "`epic resume` with ")
                    )
                if self._within(self._spent + self._reserved + amount):
                    break
                self._halt.wait()
            self._reserved += amount
        try:
            yield amounts.index(amount)
        finally:
            with self._halt.changed:
                self._reserved -= amount
                self._halt.changed.notify_all()

    def never_fits(self, bound: Cost) -> bool:
        """Whether this one call might pass a cap all by itself."""
        return not self._within(self._amount(bound))

    def require(self, bounds: Sequence[Cost]) -> None:
        amount = sum(map(self._amount, bounds), _Amount())
        with self._halt.changed:
            if bounds and not self._within(self._spent + amount):
                calls = "the next call" if len(bounds) == 1 else f"the next {len(bounds):,} calls"
                raise InputError(self._shortfall(amount, calls, ""))

    def spend(self, cost: Cost, *, lost: bool, why: str = "") -> None:
        with self._halt.changed:
            self._last_loss = why or self._last_loss
            self._spent += self._amount(cost)
            self._lost_tokens += cost.usage.total if lost else 0

    def count(self, call: Call) -> None:
        if call.reply is None:
            return
        with self._halt.changed:
            if not call.set_aside:
                self._calls += 1
                self._cached_calls += call.bill is None
                self._counted += counted(call.reply)
                self._discarded_tokens += call.reply.tokens if call.purpose == DISCARDED else 0
                self._count_uncached(call.reply, call.bill)
            if call.bill is None:
                return
            self._billed_calls += 1
            self._billed += self._amount(call.bill)
            self._cached_prompt_tokens += call.bill.usage.cached_tokens
            self._priced_calls += call.bill.usd is not None
            if call.bill.usage.estimated:
                self._counted = replace(self._counted, estimated=True)

    def totals(self) -> Totals:
        with self._halt.changed:
            priced = self._budget.price or 0 < self._priced_calls == self._billed_calls
            return Totals(
                calls=self._calls,
                cached_calls=self._cached_calls,
                prompt_tokens=self._counted.prompt_tokens,
                output_tokens=self._counted.output_tokens,
                tokens=self._counted.total,
                billed_tokens=self._billed.tokens,
                lost_tokens=self._lost_tokens,
                usd=self._billed.picodollars / _PICO if priced else None,
                estimated=self._counted.estimated,
                reasoning_tokens=self._counted.reasoning_tokens,
                cached_prompt_tokens=self._cached_prompt_tokens,
                discarded_tokens=self._discarded_tokens,
                usd_uncached=self._uncached / _PICO if self._calls and self._uncached is not None else None,
            )

    def _count_uncached(self, reply: Reply, bill: Cost | None) -> None:
        today = self._budget.cost(replace(reply.usage, cached_tokens=0))
        usd = next(
            (usd for usd in (reply.usd_uncached, bill.usd if bill else None, today.usd) if usd is not None),
            None,
        )
        self._uncached = (
            None if usd is None or self._uncached is None else self._uncached + round(usd * _PICO)
        )

    def _amount(self, cost: Cost) -> _Amount:
        # Calls made before any price was known are charged at today's.
        usd = self._budget.cost(cost.usage).usd if cost.usd is None else cost.usd
        return _Amount(cost.usage.total, round((usd or 0) * _PICO))

    def _within(self, amount: _Amount) -> bool:
        tokens, usd = self._budget.tokens, self._budget.usd
        return (tokens is None or amount.tokens <= tokens) and (
            usd is None or amount.picodollars / _PICO <= usd
        )

    def _shortfall(self, amount: _Amount, calls: str, command: str) -> str:
        budget, total = self._budget, self._spent + amount
        if budget.tokens is not None and total.tokens > budget.tokens:
            cap, spent, need = f"{budget.tokens:,} tokens", f"{self._spent.tokens:,}", f"{amount.tokens:,}"
            option = f"--budget-tokens {total.tokens}"
        else:
            cap, spent, need = f"${budget.usd:g}", f"${_dollars(self._spent)}", f"${_dollars(amount)}"
            option = f"--budget-usd {_dollars(total)}"
        lost = f" That includes {self._lost_tokens:,} tokens for calls that got no reply. {self._last_loss}"
        return (
            f"The budget of {cap} does not cover {calls}, which may take up to {need}, with {spent} "
            f"spent so far.{lost.rstrip() if self._lost_tokens else ''} "
            f"To raise it, use {command}{option} or more."
        )


def _dollars(amount: _Amount) -> str:
    """Rounded up, so that a cap that we suggest is enough."""
    return f"{-(-amount.picodollars // 10**8) / 10**4:.4f}"
