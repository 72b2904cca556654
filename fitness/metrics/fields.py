"""The `json` metric, which compares a reply with its label field by field. A tool call counts as JSON."""

import json
import re
from statistics import fmean
from typing import Any

from epic.core.registry import register
from epic.fitness.metrics.text import Grade, plain, structure

_MISSING = object()
_MOST_FAULTS = 8
_MOST_TRIES = 200
"""How many opening brackets of a reply are tried as the start of its JSON."""


@register("metric", "json")
def json_fields(reply: str, label: str) -> Grade:
    """The share of the label's fields that the reply has right.

    A nested object or list counts as one field, and earns the share of its own parts that are right.
    """
    wanted = as_calls(structure(label))
    found = [as_calls(value) for value in _values_in(reply)]
    if isinstance(wanted, list):  # One tool call, where the label has several.
        found = [[value] if tool_name(value) else value for value in found]
    found = [value for value in found if type(value) is type(wanted)]
    if not found:
        return Grade(0.0, f"The reply has no valid JSON {'list' if isinstance(wanted, list) else 'object'}.")
    faults: list[str] = []
    score = share_right(found[-1], wanted, "", faults)
    more = [f"{len(faults) - _MOST_FAULTS} more fields are wrong."] if len(faults) > _MOST_FAULTS else []
    return Grade(score, " ".join(faults[:_MOST_FAULTS] + more))


def share_right(found: Any, wanted: Any, path: str, faults: list[str]) -> float:
    """Return how much of `wanted` is in `found`, and add a sentence to `faults` for each wrong field."""
    if isinstance(wanted, dict) and isinstance(found, dict) and wanted:
        parts = [(f"{path}.{key}".lstrip("."), found.get(key, _MISSING), wanted[key]) for key in wanted]
    elif isinstance(wanted, list) and isinstance(found, list) and wanted:
        length = max(len(found), len(wanted))
        padded = ([*values, *[_MISSING] * (length - len(values))] for values in (found, wanted))
        parts = [(f"{path}[{n}]", one, other) for n, (one, other) in enumerate(zip(*padded, strict=True))]
    elif _same(found, wanted):
        return 1.0
    else:
        faults.append(f"{path or 'The JSON'} is {_shown(found)}, but should be {_shown(wanted)}.")
        return 0.0
    return fmean(share_right(one, other, name, faults) for name, one, other in parts)


def as_calls(value: Any) -> Any:
    """Return tool calls, in any of OpenAI's forms, as `{"name", "arguments"}`. Other values are unchanged.

    Several calls are a list of these.
    """
    if isinstance(value, dict) and isinstance(value.get("tool_calls"), list):
        value = value["tool_calls"]
    if isinstance(value, list):
        calls = [as_calls(one) for one in value]
        if not all(map(tool_name, calls)):
            return value
        return calls[0] if len(calls) == 1 else calls
    call = value.get("function", value) if isinstance(value, dict) else value
    if not tool_name(call) or call.keys() - {"name", "arguments", "type", "id", "call_id"}:
        return value
    arguments = call["arguments"]
    parsed = structure(arguments) if isinstance(arguments, str) else None
    return {"name": call["name"], "arguments": arguments if parsed is None else parsed}


def tool_name(value: Any) -> str:
    """Return the name of the tool that a value from `as_calls` calls, or "" if it is not one call."""
    is_call = isinstance(value, dict) and "arguments" in value and isinstance(value.get("name"), str)
    return str(value["name"]) if is_call else ""


def whole_json(reply: str) -> Any:
    """Return the object or list that the whole reply is, or None."""
    try:
        value = json.loads(reply)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict | list) else None


def _values_in(reply: str) -> list[Any]:
    """The outermost objects and lists of a reply, which may have text or a code fence around them."""
    values, end, decoder = [], 0, json.JSONDecoder()
    starts = (bracket.start() for bracket in re.finditer(r"[\[{]", reply) if bracket.start() >= end)
    for _, start in zip(range(_MOST_TRIES), starts, strict=False):
        try:
            value, end = decoder.raw_decode(reply, start)
        except json.JSONDecodeError as error:
            end = error.pos  # What is nested in broken JSON is no answer.
        except (ValueError, RecursionError):
            break
        else:
            values.append(value)
    return values


def _same(found: Any, wanted: Any) -> bool:
    if isinstance(found, str) and isinstance(wanted, str):
        return plain(found) == plain(wanted)
    return bool(found == wanted) and isinstance(found, bool) == isinstance(wanted, bool)


def _shown(value: Any) -> str:
    return "absent" if value is _MISSING else json.dumps(value, ensure_ascii=False)[:80]
