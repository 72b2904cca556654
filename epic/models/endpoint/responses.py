"""OpenAI's Responses API, translated from and to the form of chat completions."""

from typing import Any

from epic.models.endpoint.replies import member

_LEAST_OUTPUT = 16
_FINISHES = {
    "max_output_tokens": "length",
    "content_filter": "content_filter",
    "reasoning_deadline_exceeded": "deadline",
}


def from_chat(body: dict[str, Any]) -> dict[str, Any]:
    """The request. This API has no seed, and keeps each exchange on the server unless told not to."""
    rest = {name: value for name, value in body.items() if name != "seed"}
    limit = max(rest.pop(name, _LEAST_OUTPUT) for name in ("max_tokens", "max_completion_tokens"))
    if effort := rest.pop("reasoning_effort", None):
        more = rest.get("reasoning")
        rest["reasoning"] = (more if isinstance(more, dict) else {}) | {"effort": effort}
    return {"input": rest.pop("messages"), "max_output_tokens": limit, "store": False} | rest


def as_chat(body: Any) -> Any:
    """The completion. An error has the same form in both APIs."""
    output = member(body, "output")
    if not isinstance(output, list) or body.get("error"):
        return body
    said = [
        item for item in output if member(item, "type") == "message" and item.get("phase") != "commentary"
    ]
    parts = [part for item in said for part in _listed(item.get("content"))]
    thought = [item for item in output if member(item, "type") == "reasoning"]
    message = {
        "content": parts,
        "tool_calls": [{"function": item} for item in output if member(item, "type") == "function_call"],
        "refusal": [{"text": member(part, "refusal")} for part in parts],
        "reasoning": [part for item in thought for part in _listed(item.get("content"))],
    }
    cause = str(member(body, "incomplete_details", "reason"))
    finish = "stop" if body.get("status", "completed") == "completed" else _FINISHES.get(cause, "aborted")
    usage = {
        "prompt_tokens": member(body, "usage", "input_tokens"),
        "completion_tokens": member(body, "usage", "output_tokens"),
        "total_tokens": member(body, "usage", "total_tokens"),
        "prompt_tokens_details": member(body, "usage", "input_tokens_details"),
        "completion_tokens_details": member(body, "usage", "output_tokens_details"),
    }
    choice = {"message": message, "finish_reason": finish}
    return {"choices": [choice], "usage": usage, "service_tier": body.get("service_tier")}


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []
