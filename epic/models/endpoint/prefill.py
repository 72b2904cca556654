"""How each server that offers it is sent the start of a reply."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Any

from epic.models.endpoint.catalogue import LLAMA_CPP, OLLAMA


@dataclass(frozen=True, slots=True)
class PrefillForm:
    """The start is a last message from the assistant. Most servers need a further sign to continue it."""

    request_fields: Mapping[str, Any] = field(default_factory=dict)
    message_fields: Mapping[str, Any] = field(default_factory=dict)
    root: str = ""
    """The path that takes the place of /v1, if such a request needs another."""

    def added_to(self, body: dict[str, Any], start: str) -> dict[str, Any]:
        """Return the body of a chat completion, with its reply started."""
        message = {"role": "assistant", "content": start, **self.message_fields}
        return {**self.request_fields, **body, "messages": [*body["messages"], message]}


_CONTINUE = PrefillForm({"continue_final_message": True, "add_generation_prompt": False})
FORMS = {
    "vllm": _CONTINUE,
    LLAMA_CPP: _CONTINUE,
    OLLAMA: PrefillForm(),
    "deepseek": PrefillForm(message_fields={"prefix": True}, root="/beta"),
}
"""By the owner that the server's list names for the model."""


def without_echo(text: str, start: str) -> str:
    """Return what follows the start. Some servers send the start back, in front of the continuation."""
    return text.removeprefix(start if text.startswith(start) else start.rstrip())
