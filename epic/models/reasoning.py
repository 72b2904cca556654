"""Room for a model that thinks before it answers, learnt from its replies.

A reply that finishes does not depend on its limit, and a call that its limit cut short is made again. So
limits may follow what is known at the moment, while searches see the same replies in any order of calls.
"""

import re
import time
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import Any, Self

from epic.core.calls import Model, Reply, Request
from epic.core.ledger import Ledger
from epic.core.notices import warn_once
from epic.models.halt import Halt

ROOMS = (8192, 32_768)
"""Tokens for each sample's thinking. The second applies once a reply takes over half of the first."""
LEAST_ROOM = 1024
"""A small budget may lower the room to this."""
ALLOWANCE_SCALE = 10
"""Thinking may stretch a default allowance to this many times its size."""
_FIRST_BATCH, _FIRST_SAMPLE = 2048, 128
"""Until a model is known, a batch's limits are lowered to these: if it thinks, the whole batch is wasted."""
_STAGGER_SECONDS = 2.0
_THINKS = re.compile(
    r"think|reason|\bo[1-9]\b|\br1\b|qwq|magistral|gpt-(oss|[5-9])|qwen-?[3-9]|gemini-(2\.5|[3-9])|grok-[4-9]"
    r"|deepseek-(v[4-9]|flash)|claude-[a-z]+-[5-9]|glm-(4\.[5-9]|[5-9])|kimi-k(2\.[5-9]|[3-9])|minimax-m"
)
_PLAIN = re.compile(r"non-reasoning|-chat\b|instruct|coder")
_PROSE = re.compile(
    r"(?!.{0,200}```)\n*(?!(def|class|import|from|return|assert)\b)[^\W\d][\w',.]* \w", re.DOTALL
)


def first_room(name: str, effort: str | None, params: Mapping[str, Any]) -> int:
    """The room that a model's name and options call for, or 0. A wrong guess costs one call at most."""
    thinking = params.get("thinking")
    if isinstance(thinking, dict) and isinstance(budget := thinking.get("budget_tokens"), int):
        return max(budget, ROOMS[0])  # Anthropic refuses a limit below it.
    if effort:
        return {"none": 0, "high": ROOMS[-1], "xhigh": ROOMS[-1], "max": ROOMS[-1]}.get(effort, ROOMS[0])
    return ROOMS[0] if _THINKS.search(name.lower()) and not _PLAIN.search(name.lower()) else 0


@dataclass(frozen=True, slots=True)
class ThinkingLimits:
    """What a run's settings say about thinking. Limits that the user gave include it."""

    reply_tokens: int | None = None
    scale_allowance: bool = False

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        return cls(settings.get("max_tokens"), settings.get("scale_allowance", False))

    def reasoning_allowance(self, allowance: int | None) -> int:
        return (ALLOWANCE_SCALE - 1) * allowance if allowance and self.scale_allowance else 0


class Reasoning:
    """What a run knows of one model's thinking. The ledger keeps the room, for a resumed run."""

    def __init__(self, model: Model | None, facts: Ledger, halt: Halt) -> None:
        first: int | None = getattr(model, "reasoning_room", None)
        self._facts, self._halt = facts, halt
        self.served = first is not None
        """False for the embedded model, which is told not to think."""
        learnt = [room for room in ROOMS if self.served and facts.fact(f"reasoning room {room}")]
        self.room = max([first or 0, *learnt])
        self.seen = bool(learnt)
        """Some reply has shown thinking."""
        self.answered = not self.served
        """Some reply has come to its answer."""
        self._active, self._last_start = 0, 0.0

    @property
    def likely(self) -> bool:
        return self.seen or (self.room > 0 and not self.answered)

    @contextmanager
    def turn(self) -> Iterator[None]:
        """Until a reply has an answer, calls start a little apart, or one by one if thinking was cut off."""
        with self._halt.changed:
            while self._active and not self.answered:
                early = self._last_start + _STAGGER_SECONDS - time.monotonic()
                if early <= 0 and not self.seen:
                    break
                self._halt.wait(early if early > 0 else None)
            self._active, self._last_start = self._active + 1, time.monotonic()
        try:
            yield
        finally:
            with self._halt.changed:
                self._active -= 1
                self._halt.changed.notify_all()

    def observe(self, reply: Reply, *, final: bool = True) -> None:
        """Learn from a reply. One that is not `final` is about to be asked for again."""
        thought = reply.usage.reasoning_tokens // len(reply.samples)
        cut = [sample.cut_thinking for sample in reply.samples]
        if self.served and (thought or any(cut)):
            self._widen(next((room for room in ROOMS if room >= 2 * thought), ROOMS[-1]))
        with self._halt.changed:
            self.answered |= final and not all(cut)
            self._halt.changed.notify_all()

    def _widen(self, room: int) -> None:
        if not self.room:
            warn_once("The model thinks before it answers, so its replies get room for that from now on.")
        if room > self.room or not self.seen:
            self._facts.establish(f"reasoning room {room}", True)
            with self._halt.changed:
                self.room, self.seen = max(self.room, room), True


@dataclass
class Attempts:
    """The tries at one request, each with more room than the last."""

    known: Reasoning
    request: Request
    allowance: int | None
    """The output that the search's allowance leaves, for all samples together."""
    context: int | None
    """The output that the context leaves for each."""
    max_tokens: int | None
    """The user's limit for each."""

    def __post_init__(self) -> None:
        self.least_room = LEAST_ROOM
        self._lowering, self._suspecting, self._suspected = True, False, False

    def plan(self) -> Request:
        """What to send next."""
        request, known = self.request, self.known
        room = known.room or (ROOMS[0] if self._suspecting else 0)
        if not room:
            if self._lowering and not known.answered and request.n > 1 and not self.max_tokens:
                lower = max(_FIRST_SAMPLE, _FIRST_BATCH // request.n)
                return replace(request, max_tokens=min(request.max_tokens, lower))
            return request
        singly = self._suspecting or (known.likely and request.up_to_n and request.effort != "none")
        limits = (request.max_tokens + room, self.allowance, self.context, self.max_tokens)
        limit = max(request.max_tokens, min(one for one in limits if one is not None))
        most = 1 if singly else request.n if self.allowance is None else max(1, self.allowance // limit)
        return replace(request, n=min(request.n, most), thinking=limit - request.max_tokens)

    def review(self, sent: Request, reply: Reply) -> tuple[Reply, str]:
        """The reply with its cut-off thoughts marked, and the reason to ask again, if there is one."""
        if (sent.thinking or self.known.seen) and not reply.usage.reasoning_tokens:
            reply = _with_unmarked_thinking(sent, reply)
        self.known.observe(reply, final=False)
        again = self._reason_to_repeat(sent, reply)
        self.known.observe(reply, final=not again)
        return reply, again

    def failure(self, sent: Request, reply: Reply) -> str:
        """Why the last try gave no answer, or "" if it gave one."""
        if not all(sample.cut_thinking for sample in reply.samples):
            return ""
        remedies = {
            "raise --allowance": self.allowance,
            "give the server a larger context": self.context,
            "raise --max-tokens or leave it out": self.max_tokens,
        }
        reached = (
            text for text, limit in remedies.items() if limit is not None and sent.output_limit >= limit
        )
        return (
            f"The model was still reasoning at its limit of {sent.output_limit:,} output tokens. "
            f"Lower --reasoning-effort, or {next(reached, 'give a higher --max-tokens')}."
        )

    def _reason_to_repeat(self, sent: Request, reply: Reply) -> str:
        known, samples = self.known, reply.samples
        suspecting, self._suspecting, self._lowering = self._suspecting, False, False
        if all(sample.cut_thinking for sample in samples):
            self.least_room = max(self.least_room, 2 * sent.thinking)
            return "cut off while thinking" if self.plan().output_limit > sent.output_limit else ""
        if suspecting and not known.seen:
            return "asked with room for thinking, which the model did not need"
        # Where the chat template opens the thought, one that is cut off looks like any other prose.
        if _cut_prose(reply) and not (known.answered or known.room or self._suspected):
            self._suspecting = self._suspected = True
            if self.plan().output_limit > sent.output_limit:
                return "cut off, perhaps while thinking"
            self._suspecting = False
        lowered = sent.max_tokens < self.request.max_tokens
        return "cut off at a lowered limit" if lowered and any(one.truncated for one in samples) else ""


def _cut_prose(reply: Reply) -> bool:
    return all(sample.truncated and _PROSE.match(sample.text) for sample in reply.samples)


def _with_unmarked_thinking(sent: Request, reply: Reply) -> Reply:
    """A reasoning model that fills its whole limit and shows no thought has not come to the thought's end."""
    full = reply.usage.output_tokens >= 0.9 * sent.output_limit * len(reply.samples)
    if not (full and _cut_prose(reply)):
        return reply
    samples = tuple(replace(sample, text="", cut_thinking=True) for sample in reply.samples)
    return replace(
        reply, samples=samples, usage=replace(reply.usage, reasoning_tokens=reply.usage.output_tokens)
    )
