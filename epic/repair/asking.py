"""Gets a whole edit out of a model: it starts the reply, carries on with a cut one, and asks again."""

from collections.abc import Iterator
from dataclasses import replace

from epic.core.calls import Message, Request, Sample
from epic.core.prompt import Prompt
from epic.repair.prompt_builder import fits
from epic.repair.search import RepairSearch
from epic.runs.rendering import render
from epic.source.patching.hunks import replaced_line

_FENCE = "```"
_SHOWN_CHARACTERS = 2000
"""The most of a reply that the request for its edit repeats."""


def request_of(prompt: Prompt, values: dict[str, str], max_tokens: int, *, started: bool) -> Request:
    """Return the prompt's request. A started reply stops before any prose that follows its code."""
    rendered = render(prompt, values, mode="started" if started else "plain", prefill=started)
    # Only the blank line tells a closing fence from an opening one that names no language.
    stop = (f"\n{_FENCE}\n\n",) if rendered.prefill else ()
    return Request(rendered.messages, max_tokens, prefill=rendered.prefill, stop=stop)


def whole_replies(search: RepairSearch, request: Request, purpose: str, limit: int) -> Iterator[Sample]:
    """Yield the replies with their start.

    A reply that is cut off inside a block of code is continued once, for up to `limit` tokens. One that is
    cut off after a replaced line has lost only its explanation, so it counts as whole.
    """
    for sample in search.sample(request, purpose):
        text, truncated = request.prefill + sample.text, sample.truncated
        longer = replace(request, prefill=text, n=1, max_tokens=limit)
        if replaced_line(text):
            truncated = False
        elif truncated and _in_an_edit(text) and search.client.can_prefill and _has_room(search, longer):
            [rest] = search.sample(longer, "continuation")
            text, truncated = text + rest.text, rest.truncated
        yield Sample(text, truncated)


def edit_request(
    search: RepairSearch, request: Request, reply: Sample, language: str, limit: int
) -> Request | None:
    """Return the conversation with a turn that asks for the edit, or None if there is no room for it."""
    prompt, started = search.templates.prompts["follow_up"], search.client.can_prefill
    turn = request_of(prompt, {"language": language}, limit, started=started)
    said = Message("assistant", reply.text.strip()[:_SHOWN_CHARACTERS])
    longer = replace(
        turn, messages=(*request.messages, said, turn.messages[-1]), temperature=request.temperature
    )
    return longer if said.content and _has_room(search, longer) else None


def _in_an_edit(text: str) -> bool:
    return text.count(_FENCE) % 2 == 1 or text.rfind("<<<<<") > text.rfind(">>>>>")


def _has_room(search: RepairSearch, request: Request) -> bool:
    """A small model that rambles or runs on gains nothing from more room."""
    return fits(request, search.client) and not search.client.is_small
