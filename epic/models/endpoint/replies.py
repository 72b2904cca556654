"""Samples and token counts from a completion, in which any field may be missing or null."""

import json
import re
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from epic.core.calls import Request, Sample, Usage
from epic.core.notices import warn_once
from epic.models import tokens
from epic.source.replies import split_thoughts

_AT_LIMIT = ("length", "max_tokens", "model_length")
_CUT_OTHERWISE = ("content_filter", "deadline")
"""A higher limit would not have let such a reply finish."""
_BLANK_LINES = re.compile(r"\A\s*\n")
_ABORTED = ("error", "abort", "aborted", "insufficient_system_resource")
_UNEXPLAINED_TOKENS = 256
"""Output that is billed beyond this and a token a byte of the text is thinking that the server hid."""


@dataclass(frozen=True, slots=True)
class ReplyChoice:
    text: str
    thoughts: str
    refusal: str
    finish: str

    def sample(self, request: Request, count: Callable[[str], int], *, thought: bool) -> Sample:
        """Return the answer up to the request's first stop. `thought` says that thinking was billed."""
        text = self.text
        if self.thoughts or thought:
            # Blank lines part a thought from its answer. A newline stop must not end the answer there.
            text = _BLANK_LINES.sub("", text)
        ends = [text.index(mark) for mark in request.stop if mark and mark in text]
        if ends:
            return Sample(text[: min(ends)])
        if self.finish not in _AT_LIMIT:
            return Sample(text, truncated=self.finish in _CUT_OTHERWISE)
        # An answer that had about all of its own limit was not cut short by the thinking.
        crowded_out = not text.strip() or (thought and count(text) < 0.8 * request.max_tokens)
        return Sample(text, truncated=True, cut_thinking=crowded_out)

    def estimate(self, limit: int, count: Callable[[str], int]) -> int:
        if self.finish == "length":
            return limit
        return max(1, min(limit, count(self.thoughts + self.refusal + self.text)))


def read_choices(body: Any, *, stop_sent: bool = False) -> list[ReplyChoice]:
    """The choices that hold an answer, even an empty one, as opposed to an error."""
    listed = member(body, "choices")
    choices = []
    for choice in listed if isinstance(listed, list) else []:
        message, finish = member(choice, "message"), str(member(choice, "finish_reason"))
        # Gemini leaves the message out when thinking used up the limit.
        answered = isinstance(message, dict) or finish in ("length", "content_filter")
        if answered and finish not in _ABORTED and not choice.get("error"):
            choices.append(_choice(message, finish, stop_sent=stop_sent))
    return choices


def _choice(message: Any, finish: str, *, stop_sent: bool) -> ReplyChoice:
    inline, text = split_thoughts(_text(member(message, "content")))
    text = _tool_calls(member(message, "tool_calls")) or text
    apart = _text(member(message, "reasoning_content") or member(message, "reasoning"))
    choice = ReplyChoice(text, apart + inline, _text(member(message, "refusal")), finish)
    if finish != "stop" or text.strip() or choice.refusal or not choice.thoughts.strip():
        return choice
    if stop_sent:  # Servers apply stop strings to the thinking too.
        return replace(choice, finish="length")
    if not apart.strip():
        return choice
    warn_once(
        "The server puts finished answers in its reasoning field and leaves the content empty, so they are "
        "read from there. Check the server's reasoning parser."
    )
    thoughts, answer = split_thoughts(apart)
    return replace(choice, text=answer, thoughts=thoughts)


def _tool_calls(listed: Any) -> str:
    """A message's tool call as the JSON of its name and arguments, several as a list, and none as ""."""
    calls = []
    for call in listed if isinstance(listed, list) else []:
        arguments: Any = member(call, "function", "arguments") or {}
        with suppress(TypeError, ValueError, RecursionError):  # Arguments that were cut off stay text.
            arguments = json.loads(arguments)
        calls.append({"name": member(call, "function", "name"), "arguments": arguments})
    return _text(json.dumps(calls if calls[1:] else calls[0], ensure_ascii=False)) if calls else ""


def with_details(usage: Usage, body: Any, choices: list[ReplyChoice], count: Callable[[str], int]) -> Usage:
    """Add the parts of the usage that matter to limits and prices."""
    cached = number(body, "usage", "prompt_tokens_details", "cached_tokens")
    cached = cached or number(body, "usage", "prompt_cache_hit_tokens")  # DeepSeek's name.
    tier = member(body, "service_tier")
    return replace(
        usage,
        reasoning_tokens=min(
            usage.output_tokens, _reasoning_tokens(usage.output_tokens, body, choices, count)
        ),
        cached_tokens=min(usage.prompt_tokens, cached),
        service_tier=tier if isinstance(tier, str) and tier.isidentifier() else "",
    )


def _reasoning_tokens(output: int, body: Any, choices: list[ReplyChoice], count: Callable[[str], int]) -> int:
    """The server's count, or else the part of the output that the answers do not account for."""
    if told := number(body, "usage", "completion_tokens_details", "reasoning_tokens"):
        return told
    if 0 < (written := number(body, "usage", "completion_tokens")) < output:
        return output - written
    shown = "".join(choice.text + choice.refusal for choice in choices)
    thoughts = "".join(choice.thoughts for choice in choices)
    if re.sub(r"</?think>|\s", "", thoughts):  # Qwen writes an empty pair of tags when it does not think.
        return max(1, round(output * count(thoughts) / (count(thoughts) + count(shown))))
    starved = not shown and all(choice.finish in _AT_LIMIT for choice in choices)
    hidden = starved or output > tokens.most(shown) + _UNEXPLAINED_TOKENS * len(choices)
    return output - count(shown) if hidden else 0


def read_usage(body: Any, guess_prompt: Callable[[], int], guess_output: Callable[[], int]) -> Usage:
    """The server's counts, with estimates for those that it left out or gave as 0."""
    prompt, output, total = (
        number(body, "usage", f"{part}_tokens") for part in ("prompt", "completion", "total")
    )
    reasoning = number(body, "usage", "completion_tokens_details", "reasoning_tokens")
    if reasoning > output:  # So it cannot be part of that count.
        output += reasoning
    if not prompt and 0 < output < total:
        prompt = total - output
    if prompt and total > prompt:  # Thinking may show only in the total.
        output = max(output, total - prompt)
    if prompt and output:
        return Usage(prompt, output)
    if prompt and total == prompt and not any(c.text or c.thoughts or c.refusal for c in read_choices(body)):
        return Usage(prompt, 0)
    if not prompt and not output and total > 1:  # Only the split is a guess.
        output = min(guess_output(), total - 1)
        prompt = total - output
    return Usage(prompt or guess_prompt(), output or guess_output(), estimated=True)


def member(value: Any, *path: str) -> Any:
    for name in path:
        value = value.get(name) if isinstance(value, dict) else None
    return value


def number(value: Any, *path: str) -> int:
    """A positive count, or else 0."""
    found = member(value, *path)
    return int(found) if type(found) in (int, float) and 0 < found < 2**53 else 0


def _text(content: Any) -> str:
    if isinstance(content, list):
        return "".join(_text(member(part, "text")) for part in content)
    # A cut can leave half a surrogate pair, which no file or database would take.
    return content.encode(errors="replace").decode() if isinstance(content, str) else ""
