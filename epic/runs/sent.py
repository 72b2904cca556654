"""The settings with which a run really sent a prompt, after the server's refusals and room for thinking."""

import re
from dataclasses import replace
from typing import Any

from epic.core.calls import Request
from epic.core.prompt import Prompt
from epic.models.reasoning import ROOMS
from epic.models.spec import ModelSpec
from epic.runs.rendering import Rendered, request_for
from epic.store.run import RunStore

_ANSWER = "answer"
"""The purpose of a call that tries a user's prompt on a row."""


def sent_settings(store: RunStore, spec: ModelSpec, prompt: Prompt) -> dict[str, Any]:
    """Return the fields of the prompt's requests, other than the model and the messages.

    Args:
        store: The run's record. It knows what the server refused, and how much room thinking was given.
        spec: The model that the prompt was measured on.
        prompt: A prompt that the run measured, with `max_tokens` among its settings.

    Returns:
        The fields as the run last spelled them for its server. Where the room for thinking varied, the
        limit is the highest that was sent. The fields that ask a server to continue a started reply are
        left out, since the run does not record which kind of server it met.
    """
    # Each row has a seed of its own, so a seed is no setting of the prompt.
    request = request_for(prompt, Rendered((), ""), int(dict(prompt.settings)["max_tokens"]))
    if spec.embedded:
        stop = {"stop": list(request.stop)} if request.stop else {}
        return {"temperature": request.temperature, "max_tokens": request.max_tokens, **stop}

    from epic.models.endpoint import dialect, responses  # The endpoint's client is slow to import.

    server = dialect.Dialect(spec.model, spec.api, spec.reasoning_effort, spec.params)
    server.changes = store.get("run", "adaptations") or {}
    body = server.body(replace(request, thinking=_thinking_room(store, request, server.changes)))
    if server.uses_responses:
        body = responses.from_chat(body)
    return {name: value for name, value in body.items() if name not in ("model", "messages", "input", "seed")}


def _thinking_room(store: RunStore, request: Request, adaptations: dict[str, str]) -> int:
    """The tokens by which the output limit of such a request was raised."""
    room = 0
    for call in store.ledger.calls():
        if call.purpose != _ANSWER or not call.reply:
            continue
        room = max(room, call.request.thinking)
        # A cached reply was sent by another run, which gave it the usual room for this much thinking.
        thought = call.reply.usage.reasoning_tokens
        if thought and not call.bill:
            room = max(room, next((one for one in ROOMS if one >= thought), ROOMS[-1]))
    servers_limit = int(re.sub(r"\D", "", adaptations.get("output", "")) or 0)
    for limit in filter(None, (servers_limit, store.opening("settings").get("max_tokens"))):
        room = min(room, max(0, limit - request.max_tokens))
    return room
