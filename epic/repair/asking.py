"""Gets a whole edit out of a model: it starts the reply, carries on with a cut one, and asks again."""

from dataclasses import replace

from epic.core.calls import Message, Request, Sample
from epic.core.prompt import Prompt
from epic.repair.search import RepairSearch
from epic.runs.rendering import render

_FENCE = "```"
_SHOWN_CHARACTERS = 2000
"""The most of a reply that the request for its edit repeats."""


def request_of(prompt: Prompt, values: dict[str, str], max_tokens: int, *, started: bool) -> Request:
    """Return the prompt's request. A started reply stops before any prose that follows its code."""
    rendered = render(prompt, values, mode="started" if started else "plain", prefill=started)
    # Only the blank line tells a closing fence from an opening one that names no language.
    stop = (f"\n{_FENCE}\n\n",) if rendered.prefill else ()
    return Request(rendered.messages, max_tokens, prefill=rendered.prefill, stop=stop)


def whole_reply(search: RepairSearch, request: Request, purpose: str) -> Sample:
    """Return the reply with its start. One that is cut off inside its edit is continued once."""
    [sample] = search.sample(request, purpose)
    text = request.prefill + sample.text
    longer = replace(request, prefill=text)
    if sample.truncated and _in_an_edit(text) and search.client.can_prefill and _fits(search, longer):
        [sample] = search.sample(longer, "continuation")
        text += sample.text
    return Sample(text, sample.truncated)


def edit_request(search: RepairSearch, request: Request, reply: Sample, language: str) -> Request | None:
    """Return the conversation with a turn that asks for the edit, or None if there is no room for it."""
    prompt, started = search.templates.prompts["follow_up"], search.client.can_prefill
    turn = request_of(prompt, {"language": language}, request.max_tokens, started=started)
    said = Message("assistant", reply.text.strip()[:_SHOWN_CHARACTERS])
    longer = replace(
        turn, messages=(*request.messages, said, turn.messages[-1]), temperature=request.temperature
    )
    return longer if said.content and _fits(search, longer) else None


def _in_an_edit(text: str) -> bool:
    return text.count(_FENCE) % 2 == 1 or text.rfind("<<<<<") > text.rfind(">>>>>")


def _fits(search: RepairSearch, request: Request) -> bool:
    """A small model that rambles or runs on gains nothing from more room."""
    client = search.client
    fits = client.context is None or client.count(request) + request.max_tokens <= client.context
    return fits and not client.is_small
