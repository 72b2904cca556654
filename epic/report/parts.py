"""Details, as JSON that details.js draws when they are opened.

A large run holds tens of thousands of prompts, so the browser compares only those that a reader looks at.
"""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from epic.core.prompt import Prompt
from epic.store.run import IndividualRecord

Part = dict[str, Any]
_MOST_EXAMPLES = 16
"""Retrieval draws from a whole split, which is too long to list."""


def heading(text: str) -> Part:
    return {"kind": "heading", "text": text}


def facts(values: Mapping[str, object]) -> Part:
    """Empty values are left out."""
    pairs = [(name, str(value)) for name, value in values.items() if value is not None and value != ""]
    return {"kind": "facts", "pairs": pairs}


def code(title: str, text: str) -> Part:
    return {"kind": "code", "title": title, "text": text}


def patch(title: str, diff: str) -> Part:
    """A unified diff of one file."""
    return {"kind": "patch", "title": title, "text": diff}


def change(title: str, old: str, new: str) -> Part:
    """Two texts, compared word by word."""
    return {"kind": "change", "title": title, "old": old, "new": new}


def failures(title: str, tests: Sequence[tuple[str, str]]) -> Part:
    """Each test, and what went wrong."""
    return {"kind": "failures", "title": title, "tests": tests}


def side_by_side(parts: Sequence[Part]) -> Part:
    return {"kind": "sides", "parts": parts}


def folded(title: str, parts: Sequence[Part]) -> Part:
    return {"kind": "folded", "title": title, "parts": parts}


def texts(prompt: Prompt) -> dict[str, str]:
    found = {section.name: section.text for section in prompt.sections}
    if places := [f"{section.name} = {section.place}" for section in prompt.sections if section.place]:
        found["layout"] = "\n".join(places)
    if prompt.demonstrations:
        items = [example.item for example in prompt.demonstrations]
        more = f", and {len(items) - _MOST_EXAMPLES} more" if items[_MOST_EXAMPLES:] else ""
        found["examples"] = ", ".join(items[:_MOST_EXAMPLES]) + more
    if prompt.settings:
        found["settings"] = "\n".join(f"{name} = {value!r}" for name, value in prompt.settings)
    return found


def node(individual: IndividualRecord, fitness: float | None, remark: str, parts: Sequence[Part]) -> Part:
    """A prompt in a lineage. `fitness` lies in 0..1."""
    return {
        "number": individual.number,
        "generation": individual.generation,
        "parents": individual.parents,
        "operator": individual.operator,
        "prompt": texts(individual.prompt),
        "fitness": fitness,
        "remark": remark,
        "parts": parts,
    }


def lineage(nodes: Iterable[Part], chosen: int | None, measure: str = "fitness") -> Part:
    return {"kind": "lineage", "nodes": list(nodes), "chosen": chosen, "measure": measure}
