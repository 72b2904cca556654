"""The way from a search to a model: ledger first, then cache, then a budgeted call."""

import copy
from collections.abc import Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from functools import partial
from typing import Self

from epic.core.calls import Model, Reply, Request, Usage
from epic.core.errors import CallFailed, InputError, Paused, TaskError
from epic.core.ledger import Cache, Call, Cost, Ledger, call_key
from epic.core.notices import warn_once
from epic.models.account import Account, Tally, fit_context
from epic.models.budget import Budget, Meter, Totals
from epic.models.halt import Halt
from epic.models.recorded import RecordedModel
from epic.models.retries import Retrier, RetryPolicy

__all__ = ["Account", "Budget", "Gateway", "RetryPolicy", "Totals"]


class Gateway:
    """One for each ledger, shared by all threads. With no model, it replays the ledger."""

    def __init__(
        self,
        model: Model | None,
        ledger: Ledger,
        cache: Cache | None,
        budget: Budget,
        retries: RetryPolicy | None = None,
    ) -> None:
        self._model = RecordedModel(model, ledger)
        self._ledger = ledger
        self._cache = cache
        self._budget = budget
        self._halt = Halt()
        self._meter = Meter(budget, ledger, self._halt)
        self._retries = retries or RetryPolicy()
        self._retrier = Retrier(self._retries, self._halt)
        self._in_flight: set[str] = set()
        self._part_seed: int | None = None

    def to_model(self, model: Model | None, facts: Ledger, budget: Budget) -> Self:
        """The way to another model, under the same caps. `budget` gives that model's price."""
        other = copy.copy(self)
        other._model, other._budget = RecordedModel(model, facts), budget
        other._retrier = Retrier(self._retries, self._halt)
        return other

    def within(self, ledger: Ledger, seed: int) -> Self:
        """For one part of the run, with that part's ledger. All parts share the caps and their replies."""
        part = copy.copy(self)
        part._ledger, part._part_seed = ledger, seed
        return part

    def account(self, scope: str, allowance: int | None = None, tally: Tally | None = None) -> Account:
        """Start a search from its first call. `scope` names it, the same on every resume.

        A search that uses several models has an account with each, and they share one `tally`.
        """
        return Account(self._model, partial(self._answer, scope), allowance, tally or Tally())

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
                    bounds[key] = self._budget.cost(_bound(model, fitted))
        if bounds:
            self._meter.require([*bounds.values(), *map(self._budget.cost, then)])

    def totals(self) -> Totals:
        whole = self._part_seed is None
        return (self._meter if whole else Meter(self._budget, self._ledger, self._halt)).totals()

    def stop(self) -> None:
        """Start no more calls. Those in flight still settle. One part cannot stop the others."""
        if self._part_seed is None:
            self._halt.set(Paused("interrupted", "Interrupted. Continue with `epic resume`."))

    def _answer(self, scope: str, position: int, purpose: str, request: Request) -> Call:
        if self._halt.interrupted:
            self._halt.check()
        try:
            recorded = self._ledger.call(scope, position)
            if recorded is None:
                return self._answer_anew(scope, position, purpose, request)
        except Paused as pause:
            self._halt.set(pause)
            raise
        if call_key("", recorded.request) != call_key("", request):
            raise InputError(
                f"Call {position + 1} of {scope} is not the one that the run recorded. Use the release of "
                "EPiC and the word data that made the run, or start again in another folder."
            )
        return recorded

    def _answer_anew(self, scope: str, position: int, purpose: str, request: Request) -> Call:
        model = self._model.live(f"call {position + 1} of {scope}")
        key = self._key(model, request)
        with self._alone(key):
            if key != self._key(model, request):  # The call that we waited for found the temperature refused.
                return self._answer_anew(scope, position, purpose, request)
            call = Call(scope, position, purpose, key, request, self._known_reply(key))
            if call.reply is None:
                try:
                    return self._retrier.run(partial(self._buy, model, call))
                except TaskError as error:
                    call = replace(call, error=str(error))
            self._ledger.record(call)
            self._meter.count(call)
            return call

    def _key(self, model: Model, request: Request) -> str:
        """If the server picks the temperature, every reply is a sample, which seeds must not share."""
        sampled = model.adaptations.get("temperature", "").startswith("not sent")
        if sampled and self._part_seed is not None and not request.temperature:
            return call_key(f"{model.identity} seed {self._part_seed}", request)
        return call_key(model.identity, request)

    def _known_reply(self, key: str) -> Reply | None:
        return self._ledger.reply(key) or (self._cache.get(key) if self._cache is not None else None)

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

    def _buy(self, model: Model, call: Call) -> Call:
        """One try. Whatever goes wrong after the reservation, it stays spent unless known to be unbilled."""
        bound = self._budget.cost(_bound(model, call.request))
        with self._meter.hold(bound):
            charge = self._ledger.reserve(call.scope, call.position, bound)
            try:
                if self._budget.capped:
                    self._ledger.sync()
                reply = model.complete(call.request)
                return self._settle(charge, bound, replace(call, key=self._key(model, call.request)), reply)
            except BaseException as error:
                billed = _may_be_billed(error)
                if billed:
                    self._meter.spend(bound, lost=True)
                self._ledger.abandon(charge, billed=billed)
                raise

    def _settle(self, charge: int, bound: Cost, call: Call, reply: Reply) -> Call:
        if not reply.samples:
            raise CallFailed("The model's reply held no sample", billed=True)
        bill = self._budget.cost(reply.usage)
        # An estimate may be too low, so only the server's own count frees any of the reservation.
        cost = bound if reply.usage.estimated else bill
        if self._budget.capped and not reply.usage.estimated and reply.usage.total > bound.usage.total:
            warn_once("The server billed more than a call's limits allow, so the budget may be exceeded.")
        # A reply to a prompt that the server cut must not be served again once the server is mended.
        if self._cache is not None and not reply.unread_tokens:
            reply = self._cache.put(call.key, reply)
        call = replace(call, reply=reply, bill=bill)
        self._ledger.settle(charge, cost, call)
        self._meter.spend(cost, lost=False)
        self._meter.count(call)
        return call


def _bound(model: Model, request: Request) -> Usage:
    return Usage(model.bound(request), request.n * request.max_tokens)


def _may_be_billed(error: BaseException) -> bool:
    if isinstance(error, CallFailed):
        return error.billed
    if isinstance(error, Paused):
        return error.reason in ("interrupted", "disk")
    return not isinstance(error, TaskError)
