"""Which request fields a server takes, learnt from its refusals."""

import re
import threading
from typing import Any

from epic.core.calls import Request
from epic.core.errors import Paused, TaskError
from epic.core.notices import warn_once
from epic.models.endpoint.faults import ServerError

_OLD_LIMIT, _NEW_LIMIT = "max_tokens", "max_completion_tokens"
_MENTIONS = {
    _OLD_LIMIT: r"\bmax_tokens\b",
    _NEW_LIMIT: r"\bmax_completion_tokens\b",
    "temperature": r"\btemperature\b",
    "seed": r"\b(random_)?seed\b",
    "stop": r"\bstop(_?sequences?)?\b",
    "n": r"(?<![\\'\w])n\b|'n'|n_cmpl|completion choice|candidate_?count|multiple (candidates|choices)",
    "system": r"\bsystem\W+(role|message|prompt)|support 'system'|developer instruction|roles must alternate",
}
_OUT_OF_RANGE = r"too (large|big|high|small)|at (most|least)|(less|greater) than|range|between|maximum|[<>]"

RENAMED = f"sent as {_NEW_LIMIT}"
DOUBLED = f"sent with {_NEW_LIMIT}"
CAPPED = "capped at 1"
_INSTEAD = {
    _NEW_LIMIT: "not sent",
    "temperature": "not sent: the server's default applies",
    "seed": "not sent",
    "stop": "applied to the reply",
    "n": "one sample a call",
    "system": "joined to the user's message",
}


class Dialect:
    def __init__(self, model: str) -> None:
        self._model = model
        self._lock = threading.Lock()
        self.changes: dict[str, str] = {}
        """Replaced whole on each change, so that readers need no lock."""

    def samples(self, request: Request) -> int:
        return 1 if "n" in self.changes else request.n

    def body(self, request: Request) -> dict[str, Any]:
        changes = self.changes
        messages = [{"role": message.role, "content": message.content} for message in request.messages]
        body = {
            "model": self._model,
            "messages": _without_system(messages) if "system" in changes else messages,
        }
        optional = {
            "temperature": request.temperature,
            "seed": request.seed if request.temperature else None,
            "stop": list(request.stop[:4]) or None,  # OpenAI takes four. All are applied to the reply.
            "n": request.n if request.n > 1 else None,
        }
        fields = {
            name: value for name, value in optional.items() if value is not None and name not in changes
        }
        if changes.get("temperature") == CAPPED:
            fields["temperature"] = min(request.temperature, 1.0)
        # The old spelling comes first: servers that dislike it say so, while Ollama ignores the new one.
        limit = changes.get(_OLD_LIMIT)
        if limit != RENAMED:
            fields[_OLD_LIMIT] = request.max_tokens
        if limit == RENAMED or (limit == DOUBLED and _NEW_LIMIT not in changes):
            fields[_NEW_LIMIT] = request.max_tokens
        return body | fields

    def adapt(self, request: Request, sent: dict[str, Any], fault: ServerError) -> bool:
        """Change what the server objected to, and say whether the request now differs from the one sent."""
        field = _blamed(sent, fault)
        if field is None:
            return False
        with self._lock:
            if self.body(request) == sent:  # Otherwise another thread has adapted meanwhile.
                self._record(field, self._remedy(field, sent, fault))
            return self.body(request) != sent

    def limit_ignored(self) -> None:
        """A reply ran past its limit: offer the other spelling too."""
        with self._lock:
            if _OLD_LIMIT not in self.changes:
                self.changes = {**self.changes, _OLD_LIMIT: DOUBLED}

    def ask_singly(self) -> None:
        """llama.cpp makes several samples but counts only the first."""
        with self._lock:
            self.changes = {**self.changes, "n": _INSTEAD["n"]}

    def _remedy(self, field: str, sent: dict[str, Any], fault: ServerError) -> str:
        about_value = fault.says(_OUT_OF_RANGE) and not fault.says("unsupported|not support")
        if field == "temperature" and about_value and sent[field] > 1:
            return CAPPED
        if field in (_OLD_LIMIT, _NEW_LIMIT) and about_value:
            raise TaskError(f"{self._model} refused an output limit of {sent[field]} ({fault}). Set another.")
        if field == _NEW_LIMIT and _OLD_LIMIT not in sent:
            raise Paused(
                "endpoint",
                f"{self._model} takes neither {_OLD_LIMIT} nor {_NEW_LIMIT} ({fault}), "
                "so the cost of a call would have no bound. Use a server that takes an output limit.",
            )
        return RENAMED if field == _OLD_LIMIT else _INSTEAD[field]

    def _record(self, field: str, instead: str) -> None:
        self.changes = {**self.changes, field: instead}
        if field != _OLD_LIMIT:
            warn_once(f"{self._model} refused `{field}`. From now on: {instead}.")


def _blamed(sent: dict[str, Any], fault: ServerError) -> str | None:
    """The field that the error names, or else the first that its message mentions."""
    # llama.cpp reports a chat template's objections, and in older builds a refused `n`, as its own failure.
    suspects = {400: set(_MENTIONS), 422: set(_MENTIONS), 500: {"n", "system"}}.get(fault.status, set())
    suspects &= {*sent, *(message["role"] for message in sent["messages"])}
    if fault.accepted:
        return None
    if fault.param in suspects:
        return fault.param
    if fault.status == 500 and not fault.says("only one|not supported|must alternate|cannot be greater"):
        return None
    found = {field: re.search(_MENTIONS[field], fault.message, re.IGNORECASE) for field in suspects}
    places = {field: match.start() for field, match in found.items() if match}
    if _OLD_LIMIT in places and _NEW_LIMIT in places:
        return _OLD_LIMIT  # It takes only one, and both are sent only after it ignored the old one.
    if not places and _NEW_LIMIT in suspects and fault.says(_MENTIONS[_OLD_LIMIT]):
        return _NEW_LIMIT  # A proxy may translate our spelling, and then complain of its own.
    return min(places, key=places.__getitem__, default=None)


def _without_system(messages: list[dict[str, str]]) -> list[dict[str, str]]:
    joined: list[dict[str, str]] = []
    for message in messages:
        role = "user" if message["role"] == "system" else message["role"]
        if joined and joined[-1]["role"] == role:
            joined[-1]["content"] += "\n\n" + message["content"]
        else:
            joined.append({"role": role, "content": message["content"]})
    return joined
