"""Samples and token counts from a completion, in which any field may be missing or null."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from epic.core.calls import Sample, Usage


@dataclass(frozen=True, slots=True)
class ReplyChoice:
    text: str
    unseen: str
    """Reasoning and refusals: paid for, but no part of the answer."""
    finish: str

    def sample(self, stop: tuple[str, ...]) -> Sample:
        ends = [self.text.index(mark) for mark in stop if mark and mark in self.text]
        if ends:
            return Sample(self.text[: min(ends)])
        return Sample(
            self.text, truncated=self.finish in ("length", "max_tokens", "model_length", "content_filter")
        )

    def estimate(self, limit: int, count: Callable[[str], int]) -> int:
        if self.finish == "length":
            return limit
        return max(1, min(limit, count(self.unseen + self.text)))


def read_choices(body: Any) -> list[ReplyChoice]:
    """The choices that hold an answer, even an empty one, as opposed to an error."""
    listed = member(body, "choices")
    choices = []
    for choice in listed if isinstance(listed, list) else []:
        message, finish = member(choice, "message"), str(member(choice, "finish_reason"))
        # Gemini leaves the message out when thinking used up the limit.
        answered = isinstance(message, dict) or finish in ("length", "content_filter")
        if answered and finish not in ("error", "abort") and not choice.get("error"):
            reasoning = member(message, "reasoning_content") or member(message, "reasoning")
            unseen = _text(reasoning) + _text(member(message, "refusal"))
            choices.append(ReplyChoice(_text(member(message, "content")), unseen, finish))
    return choices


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
    if prompt and total == prompt and not any(choice.text or choice.unseen for choice in read_choices(body)):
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
