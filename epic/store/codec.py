"""Writes requests, replies, costs and prompts as JSON text, and reads them back.

Each `load_` function takes what `dump_value` wrote. Damaged text raises ValueError, TypeError or KeyError.
"""

import json

from epic.core.calls import Message, Reply, Request, Sample, Usage
from epic.core.ledger import Cost
from epic.core.prompt import Demonstration, Prompt, Section
from epic.core.seeds import by_field

# Both write ASCII only, because a reply may hold a lone surrogate, which SQLite cannot store.
dump_json = json.JSONEncoder(separators=(",", ":")).encode
dump_value = json.JSONEncoder(separators=(",", ":"), default=by_field).encode


def load_request(text: str) -> Request:
    data = json.loads(text)
    messages = tuple(Message(**message) for message in data["messages"])
    return Request(**data | {"messages": messages, "stop": tuple(data["stop"])})


def load_reply(text: str) -> Reply:
    data = json.loads(text)
    samples = tuple(Sample(**sample) for sample in data["samples"])
    if not samples:
        raise ValueError("a reply without samples")
    return Reply(**data | {"samples": samples, "usage": Usage(**data["usage"])})


def load_cost(text: str) -> Cost:
    data = json.loads(text)
    return Cost(Usage(**data["usage"]), data["usd"])


def load_prompt(text: str) -> Prompt:
    data = json.loads(text)
    sections = tuple(Section(**section) for section in data["sections"])
    demonstrations = tuple(
        Demonstration(**one | {"values": tuple(map(tuple, one["values"]))})
        for one in data.get("demonstrations", ())
    )
    settings = tuple((name, value) for name, value in data["settings"])
    fixed, optional = (tuple(data.get(name, ())) for name in ("fixed", "optional"))
    return Prompt(sections, settings, demonstrations, fixed, optional)
