"""The way from a search to a model: ledger first, then cache, then a budgeted call."""

import copy
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import asdict, dataclass, replace
from functools import partial
from typing import Self

from epic.core.calls import Model, Reply, Request, Usage
from epic.core.errors import CallFailed, InputError, Paused, TaskError
from epic.core.ledger import DISCARDED, Cache, Call, Cost, Ledger, call_key
from epic.core.notices import warn_once
from epic.core.seeds import digest
from epic.models import prefill_probe
from epic.models.account import Account, Tally, fit_context
from epic.models.budget import Budget, Meter, Totals
from epic.models.halt import Halt
from epic.models.reasoning import LEAST_ROOM, Attempts, Reasoning, ThinkingLimits
from epic.models.recorded import RecordedModel
from epic.models.retries import Retrier, RetryPolicy
from epic.models.usable import UsableReplies

__all__ = ["Account", "Budget", "Gateway", "RetryPolicy", "Totals"]

_CACHED_PREFIX = 4096
"""Characters. Providers cache the start of a prompt from about 1,024 tokens on."""


@dataclass(frozen=True, slots=True)
class LiveTotals(Totals):
    waiting_seconds: float = 0.0
    """How long the oldest unanswered call has waited."""


class Gateway:
    """One for each ledger, shared by all threads. With no model, it replays the ledger."""

    def __init__(
        self,
        model: Model | None,
        ledger: Ledger,
        cache: Cache | None,
        budget: Budget,
        retries: RetryPolicy | None = None,
        limits: ThinkingLimits | None = None,
    ) -> None:
        self._ledger = ledger
        self._cache = cache
        self._limits = limits or ThinkingLimits()
        self._halt = Halt()
        self._meter = Meter(budget, ledger, self._halt)
        self._retries = retries or RetryPolicy()
        self._in_flight: set[str] = set()
        self._sent_prefixes: set[str] = set()
        self._waiting_since: dict[str, float] = {}
        self._part_seed: int | None = None
        self._lead_to(model, ledger, budget)

    def _lead_to(self, model: Model | None, facts: Ledger, budget: Budget) -> None:
        self._model, self._budget = RecordedModel(model, facts, self._probe_prefill), budget
        self._retrier = Retrier(self._retries, self._halt)
        self._reasoning = Reasoning(model, facts, self._halt)
        self._usable = UsableReplies(facts, watching=self._reasoning.served)

    def to_model(self, model: Model | None, facts: Ledger, budget: Budget) -> Self:
        """The way to another model, under the same caps. `budget` gives that model's price."""
        other = copy.copy(self)
        other._lead_to(model, facts, budget)
        return other

    def within(self, ledger: Ledger, seed: int, limits: ThinkingLimits) -> Self:
        """For one part of the run, with that part's ledger. All parts share the caps and their replies."""
        part = copy.copy(self)
        part._ledger, part._part_seed, part._limits = ledger, seed, limits
        return part

    def account(
        self,
        scope: str,
        allowance: int | None = None,
        tally: Tally | None = None,
        reasoning: int | None = None,
    ) -> Account:
        """Start a search from its first call. `scope` names it, the same on every resume.

        A search that uses several models has an account with each, and they share one `tally`.
        `reasoning` is a further allowance for thinking alone. By default, only a default allowance has one.
        """
        reasoning = self._limits.reasoning_allowance(allowance) if reasoning is None else reasoning
        return Account(self._model, partial(self._answer, scope), allowance, tally or Tally(), reasoning)

    def require(self, requests: Sequence[Request], then: Sequence[Usage] = ()) -> None:
        """Raise InputError unless what is left of the budget covers these at their upper bounds.

        `then` is the least that the calls after them will use, unless the cache answers these.
        """
        if not self._budget.capped:
            return
        bounds: dict[str, Cost] = {}
        model = self._model.live("what a call may cost")
        for request in requests:
            with suppress(TaskError):  # It would never be sent.
                fitted = fit_context(request, self._model)
                key = self._key(model, fitted)
                if self._known_reply(key) is None:
                    attempts = self._attempts(fitted, None)
                    bounds[key] = self._bound(model, self._sizes(model, attempts.plan(), LEAST_ROOM)[-1])
        if bounds:
            self._meter.require([*bounds.values(), *map(self._budget.cost, then)])

    def totals(self) -> Totals:
        whole = self._part_seed is None
        return (self._meter if whole else Meter(self._budget, self._ledger, self._halt)).totals()

    def live_totals(self) -> LiveTotals:
        now = time.monotonic()
        oldest = min(self._waiting_since.copy().values(), default=now)
        return LiveTotals(**asdict(self.totals()), waiting_seconds=now - oldest)

    def stop(self) -> None:
        """Start no more calls. Those in flight still settle. One part cannot stop the others."""
        if self._part_seed is None:
            self._halt.set(Paused("interrupted", "Interrupted. Continue with `epic resume`."))

    def _probe_prefill(self, model: Model) -> bool:
        """The probe is a search of its own: budgeted, cached and recorded, and outside every allowance."""
        scope = f"{prefill_probe.PURPOSE} {digest(model.identity)[:8]}"
        with self._alone(scope):  # Threads that come later find its calls in the ledger.
            prober = copy.copy(self)
            prober._limits = ThinkingLimits()  # The user's --max-tokens is meant for the job's own replies.
            account = prober.account(scope)
            return prefill_probe.continues_replies(partial(account.ask, purpose=prefill_probe.PURPOSE))

    def _answer(self, scope: str, position: int, purpose: str, request: Request, room: int | None) -> Call:
        if self._halt.interrupted:
            self._halt.check()
        try:
            recorded = self._ledger.call(scope, position)
            if recorded is None:
                return self._answer_anew(Call(scope, position, purpose, "", request, None), room)
        except Paused as pause:
            self._halt.set(pause)
            raise
        if call_key("", recorded.request) != call_key("", request):
            raise InputError(
                f"Call {position + 1} of {scope} is not the one that the run recorded. Use the release of "
                "EPiC and the word data that made the run, or start again in another folder."
            )
        return recorded

    def _answer_anew(self, call: Call, room: int | None) -> Call:
        """`room` is the output that the search's allowance leaves."""
        model, request = self._model.live(f"call {call.position + 1} of {call.scope}"), call.request
        key = self._key(model, request)
        with self._alone(key):
            if known := self._known_reply(key):
                self._reasoning.observe(known)
            if key != self._key(model, request):  # A reply has shown meanwhile that replies are random.
                return self._answer_anew(call, room)
            call = replace(call, key=key)
            if known:
                return self._record(replace(call, reply=self._priced(known)))
            try:
                with self._prefix_cached(model, request), self._timed(key):
                    return self._buy(model, call, self._attempts(request, room))
            except TaskError as error:
                return self._record(replace(call, error=str(error)))

    def _record(self, call: Call) -> Call:
        self._ledger.record(call)
        self._meter.count(call)
        self._usable.judge(call)
        return call

    def _attempts(self, request: Request, room: int | None) -> Attempts:
        context = self._model.context
        left = None if context is None else context - self._model.count(request)
        return Attempts(self._reasoning, request, room, left, self._limits.reply_tokens)

    def _key(self, model: Model, request: Request) -> str:
        """The request's key in the cache.

        Where the server picks the temperature, every reply is a random sample, which a study's seeds must
        not share. That is so if it is not sent, and for reasoning models, since many silently ignore it.
        """
        sampled = self._reasoning.room > 0 or model.adaptations.get("temperature", "").startswith("not sent")
        if sampled and self._part_seed is not None and not request.temperature:
            return call_key(f"{model.identity} seed {self._part_seed}", request)
        return call_key(model.identity, request)

    def _known_reply(self, key: str) -> Reply | None:
        reply = self._ledger.reply(key)
        return reply if reply or self._cache is None else self._cache.get(key)

    def _priced(self, reply: Reply) -> Reply:
        return replace(reply, usd_uncached=self._budget.cost(replace(reply.usage, cached_tokens=0)).usd)

    @contextmanager
    def _alone(self, key: str) -> Iterator[None]:
        """Equal requests take turns, so that all but the first find a recorded reply."""
        with self._halt.changed:
            self._halt.check()
            while key in self._in_flight:
                self._halt.wait()
            self._in_flight.add(key)
        try:
            yield
        finally:
            with self._halt.changed:
                self._in_flight.remove(key)
                self._halt.changed.notify_all()

    @contextmanager
    def _prefix_cached(self, model: Model, request: Request) -> Iterator[None]:
        """Of prompts that begin alike, one goes first, so that the server has their start cached."""
        text = "".join(message.content for message in request.messages)
        with ExitStack() as first:
            if self._reasoning.served and len(text) >= _CACHED_PREFIX:
                prefix = digest(model.identity, text[:_CACHED_PREFIX])
                first.enter_context(self._alone(prefix))
                if prefix in self._sent_prefixes:
                    first.close()
                self._sent_prefixes.add(prefix)
            yield

    @contextmanager
    def _timed(self, key: str) -> Iterator[None]:
        self._waiting_since[key] = time.monotonic()
        try:
            yield
        finally:
            del self._waiting_since[key]

    def _buy(self, model: Model, call: Call, attempts: Attempts) -> Call:
        while True:
            with self._reasoning.turn():
                bought = self._retrier.run(partial(self._try, model, call, attempts))
                if bought.purpose != DISCARDED:
                    try:
                        self._usable.judge(bought)
                    except Paused as pause:
                        self._halt.set(pause)  # Before a waiting call takes our turn.
                        raise
                    return bought

    def _try(self, model: Model, call: Call, attempts: Attempts) -> Call:
        """One try. Whatever goes wrong after the reservation, it stays spent unless known to be unbilled."""
        sizes = self._sizes(model, attempts.plan(), attempts.least_room)
        bounds = [self._bound(model, size) for size in sizes]
        with self._meter.hold(bounds) as place:
            sent, bound = sizes[place], bounds[place]
            charge = self._ledger.reserve(call.scope, call.position, bound)
            try:
                if self._budget.capped:
                    self._ledger.sync()
                reply = model.complete(sent)
                if not reply.samples:
                    raise CallFailed("The model's reply held no sample", billed=True)
                reply, again = attempts.review(sent, reply)
                call = replace(call, key=self._key(model, call.request))
                if again:
                    call = Call(
                        f"{call.scope} {DISCARDED}", charge, DISCARDED, call.key, sent, reply, error=again
                    )
                else:
                    request = replace(call.request, thinking=sent.thinking)
                    call = replace(call, request=request, error=attempts.failure(sent, reply))
                # Other runs must not inherit the fewer samples that this one's budget allowed.
                return self._settle(charge, bound, call, reply, share=sent.n == sizes[0].n)
            except BaseException as error:
                billed = _may_be_billed(error)
                if billed:
                    self._meter.spend(
                        bound, lost=True, why=str(error) if isinstance(error, CallFailed) else ""
                    )
                self._ledger.abandon(charge, billed=billed)
                raise

    def _sizes(self, model: Model, request: Request, least_room: int) -> list[Request]:
        """The request, and then the smaller ones to send if the budget has no room for it."""
        sizes = [request]
        if self._budget.capped:
            if request.up_to_n and self._meter.never_fits(self._bound(model, request)):
                sizes += [replace(request, n=n) for n in range(request.n - 1, 0, -1)]
            while (room := sizes[-1].thinking * 3 // 4) >= least_room:
                sizes.append(replace(sizes[-1], thinking=room))
        return sizes

    def _bound(self, model: Model, request: Request) -> Cost:
        return self._budget.bound(Usage(model.bound(request), request.n * request.output_limit))

    def _settle(self, charge: int, bound: Cost, call: Call, reply: Reply, *, share: bool) -> Call:
        bill = self._budget.cost(reply.usage)
        # An estimate may be too low, so only the server's own count frees any of the reservation.
        cost = bound if reply.usage.estimated else bill
        if self._budget.capped and not reply.usage.estimated and reply.usage.total > bound.usage.total:
            warn_once("The server billed more than a call's limits allow, so the budget may be exceeded.")
        # A reply to a prompt that the server cut must not be served again once the server is mended.
        if self._cache and share and not (call.error or reply.unread_tokens or _blank(call.request, reply)):
            reply = self._cache.put(call.key, reply)
        call = replace(call, reply=self._priced(reply), bill=bill)
        self._ledger.settle(charge, cost, call)
        self._meter.spend(cost, lost=False)
        self._meter.count(call)
        return call


def _blank(request: Request, reply: Reply) -> bool:
    return not request.prefill and not any(sample.text.strip() for sample in reply.samples)


def _may_be_billed(error: BaseException) -> bool:
    if isinstance(error, CallFailed):
        return error.billed
    if isinstance(error, Paused):
        return error.reason in ("interrupted", "disk")
    return not isinstance(error, TaskError)
