"""Reads chat messages, from a prompt's file or from a row that holds a conversation."""

import re
from dataclasses import dataclass
from reprlib import repr as shortened
from typing import Any

from epic.core.errors import InputError
from epic.datasets.files import encodable
from epic.fitness.metrics.text import structure

CONVERSATION = "placeholder"
"""The role of a message that stands for a row's own messages. LangChain has the same name for it."""
SYSTEM_ROLES = ("system", "developer")
_ROLES = {role: role for role in (*SYSTEM_ROLES, "user", "assistant", CONVERSATION)} | {
    "human": "user",
    "ai": "assistant",
    "gpt": "assistant",
    "model": "assistant",
}
_ONLY_BRACES = re.compile(r"\s*\{+[^{}]+\}+\s*")


@dataclass(frozen=True, slots=True)
class Turn:
    role: str
    content: str


def read_turns(messages: list[Any], place: str) -> list[Turn]:
    """Return a JSON list of messages as turns. Raises InputError, naming `place`, for any other list."""
    return [_turn(message, f"{place}, message {number}") for number, message in enumerate(messages, 1)]


def conversation(cell: str, place: str) -> list[Turn] | None:
    """Return the messages that a cell holds, or None if it holds something else."""
    listed = structure(cell)
    if not isinstance(listed, list):
        return None
    if not all(
        isinstance(one, dict) and ("role" in one or {"from", "value"} <= one.keys()) for one in listed
    ):
        return None
    return read_turns(listed, place)


def _turn(message: Any, place: str) -> Turn:
    if isinstance(message, str) and _ONLY_BRACES.fullmatch(message):
        return Turn(CONVERSATION, message.strip())
    if isinstance(message, list) and len(message) == 2:  # LangChain's (role, text).
        message = {"role": message[0], "content": message[1]}
    if not isinstance(message, dict):
        raise InputError(f'{place}: write {{"role": "user", "content": "..."}}, not {shortened(message)}.')
    given = message.get("role", message.get("from"))
    role = _ROLES.get(str(given).lower())
    if given in ("tool", "function") or message.get("tool_calls"):
        raise InputError(f"{place}: EPiC cannot send an earlier tool call or its result. Leave it out.")
    if role is None:
        raise InputError(f'{place}: "role" must be system, developer, user or assistant, not {given!r}.')
    if message.get("name"):
        raise InputError(f'{place}: EPiC cannot send a message\'s "name". Leave it out.')
    return Turn(role, _text(message.get("content", message.get("value")), place))


def _text(content: Any, place: str) -> str:
    parts = content if isinstance(content, list) else [{"text": content}]
    texts = [part.get("text") if isinstance(part, dict) else None for part in parts]
    if not all(isinstance(text, str) for text in texts):
        raise InputError(f'{place}: "content" must be text, not {shortened(content)}.')
    return encodable("\n".join(map(str, texts)))
