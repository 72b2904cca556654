"""One search's calls: their order, their count and their allowance."""

from collections.abc import Callable
from dataclasses import dataclass, field, replace

from epic.core.calls import Reply, Request, Sample, Usage
from epic.core.errors import AllowanceSpent, TaskError, ThinkingCutOff
from epic.core.ledger import Call
from epic.core.seeds import derive_seed
from epic.models.budget import counted
from epic.models.recorded import RecordedModel

SHORTEST_REPLY = 16
"""A reply that must be cut to fewer tokens is not worth its prompt."""


def fit_context(request: Request, model: RecordedModel) -> Request:
    if model.context is None:
        return request
    prompt_tokens = model.count(request)
    room = model.context - prompt_tokens
    if room < min(request.max_tokens, SHORTEST_REPLY):
        raise TaskError(
            f"A prompt of {prompt_tokens:,} tokens leaves no room for a reply in the model's context of "
            f"{model.context:,}. Shorten the task, or use a model with a longer context."
        )
    return replace(request, max_tokens=min(request.max_tokens, room))


@dataclass
class Tally:
    """What a search has asked, of any model. Cache hits are included."""

    position: int = 0
    calls: int = 0
    usage: Usage = field(default_factory=Usage)
    by_purpose: dict[str, int] = field(default_factory=dict)
    cut_thinking: bool = False
    """Some call ended while the model thought."""


class Account:
    """A `ModelClient`. Its calls are found again by their order, so one thread at a time may use it."""

    def __init__(
        self,
        model: RecordedModel,
        answer: Callable[[int, str, Request, int | None], Call],
        allowance: int | None,
        tally: Tally,
        reasoning: int = 0,
    ) -> None:
        """`reasoning` is a further allowance, which only thinking may use."""
        self._model, self._answer, self._reasoning = model, answer, reasoning
        self.allowance, self.tally = allowance, tally

    @property
    def calls(self) -> int:
        return self.tally.calls

    @property
    def by_purpose(self) -> dict[str, int]:
        return self.tally.by_purpose

    @property
    def can_prefill(self) -> bool:
        return self._model.can_prefill

    @property
    def is_small(self) -> bool:
        return self._model.is_small

    @property
    def in_process(self) -> bool:
        return self._model.in_process

    @property
    def context(self) -> int | None:
        return self._model.context

    @property
    def tokens(self) -> int:
        return self.tally.usage.total

    @property
    def spent(self) -> int:
        return self.tokens - min(self._reasoning, self.tally.usage.reasoning_tokens)

    def count(self, request: Request) -> int:
        return self._model.count(request)

    def ask(self, request: Request, purpose: str) -> Reply:
        if request.n < 1 or request.max_tokens < 1:
            raise ValueError("A request needs n and max_tokens of at least 1.")
        request = fit_context(request, self._model)
        samples: tuple[Sample, ...] = ()
        usage, unread_tokens = Usage(), 0
        while len(samples) < request.n:
            seed = derive_seed(request.seed, "rest", len(samples)) if samples else request.seed
            part = self._fit_allowance(replace(request, n=request.n - len(samples), seed=seed))
            if part is None:
                break
            try:
                reply = self._call(part, purpose)
            except (AllowanceSpent, ThinkingCutOff):
                if samples:
                    break
                raise
            samples += tuple(sample for sample in reply.samples[: part.n] if not sample.cut_thinking)
            usage += reply.usage
            unread_tokens += reply.unread_tokens
            if request.up_to_n and usage.reasoning_tokens:
                break
        if not samples:
            raise AllowanceSpent(
                f"The allowance of {self.allowance:,} tokens has no room for another reply: {self.tokens:,} "
                f"are used, and the next prompt has {self.count(request):,}. Raise --allowance to search on."
            )
        return Reply(samples, usage, unread_tokens)

    def _fit_allowance(self, request: Request) -> Request | None:
        """Prefer fewer samples to shorter ones, since code that is cut off is worthless."""
        if self.allowance is None:
            return request
        room = self.allowance - self.spent - self.count(request)
        if room >= request.max_tokens:
            return replace(request, n=min(request.n, room // request.max_tokens))
        return replace(request, n=1, max_tokens=room) if room >= SHORTEST_REPLY else None

    def _room(self, allowance: int, request: Request) -> int:
        """The output that the allowances leave, for thinking and answers together."""
        return allowance + self._reasoning - self.tokens - self.count(request)

    def _call(self, request: Request, purpose: str) -> Reply:
        tally = self.tally
        room = None if self.allowance is None else self._room(self.allowance, request)
        call = self._answer(tally.position, purpose, request, room)
        tally.position += 1
        if call.reply is None:
            raise TaskError(call.error)
        tally.calls += 1
        tally.usage += counted(call.reply)
        tally.by_purpose[purpose] = tally.by_purpose.get(purpose, 0) + call.reply.tokens
        if call.error:
            tally.cut_thinking = True
            spent = room is not None and call.request.output_limit >= room
            raise (AllowanceSpent if spent else ThinkingCutOff)(call.error)
        return call.reply
