"""Which request fields a server takes, learnt from its refusals."""

import re
import threading
from collections.abc import Mapping
from typing import Any

from epic.core.calls import Request
from epic.core.errors import Paused, TaskError
from epic.core.notices import warn_once
from epic.models.endpoint.faults import ServerError

_OLD_LIMIT, _NEW_LIMIT, _EFFORT = "max_tokens", "max_completion_tokens", "reasoning_effort"
_MENTIONS = {
    _OLD_LIMIT: r"\bmax_?(output_?)?tokens\b",
    _NEW_LIMIT: r"\bmax_completion_tokens\b",
    _EFFORT: r"reasoning[._ ]effort|not support thinking|thinking (is not supported|level)",
    "temperature": r"\btemperature\b",
    "seed": r"\b(random_)?seed\b",
    "stop": r"\bstop(_?sequences?)?\b",
    "n": r"(?<![\\'\w])n\b|'n'|n_cmpl|completion choice|candidate_?count|multiple (candidates|choices)",
    "system": r"\bsystem\W+(role|message|prompt)|support 'system'|developer instruction|roles must alternate",
}
_OUT_OF_RANGE = r"too (large|big|high|small)|at (most|least)|(less|greater) than|range|between|maximum|[<>]"
_NUMBER = re.compile(r"(less than |< ?)?(?<![\w.-])(\d{1,9})(?![\w-]|\.\d)( \(exclusive)?")
_RESPONSES_ONLY = r"only supported in \S*responses|use (the )?\S*responses"

RENAMED = f"sent as {_NEW_LIMIT}"
DOUBLED = f"sent with {_NEW_LIMIT}"
CAPPED = "capped at 1"
_INSTEAD = {
    _NEW_LIMIT: "not sent",
    "temperature": "not sent: the server's default applies",
    "seed": "not sent",
    _EFFORT: "not sent",
    "stop": "applied to the reply",
    "n": "one sample a call",
    "system": "joined to the user's message",
}


class Dialect:
    """Bodies have the form of chat completions. `responses.py` translates them for the other API."""

    def __init__(self, model: str, api: str | None, effort: str | None, params: Mapping[str, Any]) -> None:
        self._model, self._api, self._effort, self._params = model, api, effort, params
        self._caps: dict[str, int] = {}
        self._lock = threading.Lock()
        self.changes: dict[str, str] = {}
        """Replaced whole on each change, so that readers need no lock."""

    def samples(self, request: Request) -> int:
        return 1 if self.uses_responses else min(request.n, self._caps.get("n", request.n))

    @property
    def uses_responses(self) -> bool:
        return self._api == "responses" or "api" in self.changes

    def body(self, request: Request) -> dict[str, Any]:
        changes = self.changes
        messages = [{"role": message.role, "content": message.content} for message in request.messages]
        body = {
            "model": self._model,
            "messages": without_system(messages) if "system" in changes else messages,
        }
        optional = {
            "temperature": request.temperature,
            "seed": request.seed if request.temperature else None,
            # OpenAI takes four, and others would stop a thought at one. All are applied to the reply.
            "stop": None if request.thinking or self.uses_responses else list(request.stop[:4]) or None,
            _EFFORT: request.effort or self._effort,
        }
        fields = {
            name: value for name, value in optional.items() if value is not None and name not in changes
        }
        if changes.get("temperature") == CAPPED:
            fields["temperature"] = min(request.temperature, 1.0)
        if (samples := self.samples(request)) > 1:
            fields["n"] = samples
        most = max(
            request.max_tokens, min(request.output_limit, self._caps.get("output", request.output_limit))
        )
        # The old spelling comes first: servers that dislike it say so, while Ollama ignores the new one.
        limit = changes.get(_OLD_LIMIT)
        if limit != RENAMED:
            fields[_OLD_LIMIT] = most
        if limit == RENAMED or (limit == DOUBLED and _NEW_LIMIT not in changes):
            fields[_NEW_LIMIT] = most
        return body | fields | dict(self._params)

    def adapt(self, request: Request, sent: dict[str, Any], fault: ServerError) -> bool:
        """Change what the server objected to, and say whether the request now differs from the one sent."""
        field = _blamed(sent, fault)
        if field is None:
            self._check_params(fault)
            return False
        with self._lock:
            if self.body(request) == sent:  # Otherwise another thread has adapted meanwhile.
                self._record(*self._remedy(field, request, sent, fault))
            return self.body(request) != sent

    def switch_api(self, fault: ServerError) -> bool:
        """Go over to the Responses API if the server asks for that, and the user chose no API."""
        if self._api or fault.status not in (400, 404) or not fault.says(_RESPONSES_ONLY):
            return False
        with self._lock:
            self.changes = {**self.changes, "api": "responses"}
        return True

    def limit_ignored(self) -> None:
        """A reply ran past its limit: offer the other spelling too."""
        with self._lock:
            if _OLD_LIMIT not in self.changes:
                self.changes = {**self.changes, _OLD_LIMIT: DOUBLED}

    def ask_singly(self) -> None:
        """llama.cpp makes several samples but counts only the first."""
        with self._lock:
            self._caps["n"] = 1
            self.changes = {**self.changes, "n": _INSTEAD["n"]}

    def omit_temperature(self) -> None:
        """The server would drop it silently. Recording that keeps seeds from sharing one random sample."""
        with self._lock:
            self.changes = {**self.changes, "temperature": _INSTEAD["temperature"]}

    def _check_params(self, fault: ServerError) -> None:
        """The user's own fields are never dropped, and every call would meet the same refusal."""
        for name in self._params if fault.status in (400, 422) else ():
            if fault.param == name or fault.says(rf"\b{re.escape(name)}\b"):
                raise Paused("endpoint", f"{self._model} refused `{name}` ({fault}). Change --param.")

    def _remedy(
        self, field: str, request: Request, sent: dict[str, Any], fault: ServerError
    ) -> tuple[str, str]:
        """The name of the change, and what is done from now on."""
        about_value = fault.says(_OUT_OF_RANGE) and not fault.says("unsupported|not support")
        if field == "temperature" and about_value and sent[field] > 1:
            return field, CAPPED
        if field == "n":
            most = self._caps["n"] = (_most_allowed(fault, sent["n"]) or sent["n"] // 2) if about_value else 1
            return field, f"at most {most} samples a call" if most > 1 else _INSTEAD["n"]
        if field == _EFFORT and fault.says(r"\bvalues?\b|one of|should be|level"):
            message = f"{self._model} refused a reasoning effort of {sent[field]} ({fault})."
            raise TaskError(message) if request.effort else Paused("endpoint", f"{message} Choose another.")
        if field in (_OLD_LIMIT, _NEW_LIMIT) and about_value:
            if (most := _most_allowed(fault, sent[field])) >= request.max_tokens:
                self._caps["output"] = most
                return "output", f"at most {most:,} tokens a reply"
            raise TaskError(f"{self._model} refused an output limit of {sent[field]} ({fault}). Set another.")
        if field == _NEW_LIMIT and _OLD_LIMIT not in sent:
            raise Paused(
                "endpoint",
                f"{self._model} takes neither {_OLD_LIMIT} nor {_NEW_LIMIT} ({fault}), "
                "so the cost of a call would have no bound. Use a server that takes an output limit.",
            )
        return field, RENAMED if field == _OLD_LIMIT else _INSTEAD[field]

    def _record(self, field: str, instead: str) -> None:
        self.changes = {**self.changes, field: instead}
        if field != _OLD_LIMIT:
            warn_once(f"{self._model} refused the request's `{field}`. From now on: {instead}.")


def _most_allowed(fault: ServerError, sent: int) -> int:
    """The largest number below ours that the refusal allows, or 0 if it names none."""
    named = (int(match[2]) - bool(match[1] or match[3]) for match in _NUMBER.finditer(fault.message))
    return max((number for number in named if number < sent), default=0)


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


def without_system(messages: list[dict[str, str]]) -> list[dict[str, str]]:
    joined: list[dict[str, str]] = []
    for message in messages:
        role = "user" if message["role"] == "system" else message["role"]
        if joined and joined[-1]["role"] == role:
            joined[-1]["content"] += "\n\n" + message["content"]
        else:
            joined.append({"role": role, "content": message["content"]})
    return joined
