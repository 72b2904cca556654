"""The files that a tuning saves of a user's prompt: templates.toml, and prompt.json for use without EPiC."""

import json
import tomllib
from collections.abc import Collection, Mapping
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any, Literal

from pydantic import TypeAdapter, ValidationError

from epic.core.errors import InputError
from epic.core.prompt import Prompt
from epic.datasets.files import read_toml
from epic.runs.rendering import COLUMN, fill
from epic.runs.template_files import template_text
from epic.runs.templates import TemplateKind, require_format
from epic.tune.labelled.marks import Marks
from epic.tune.labelled.prompts import Frame, UserPrompt

_TABLE = "prompt"
_PASSAGES = TypeAdapter(dict[Literal["keep", "optional"], tuple[str, ...]])


def templates_toml(own: UserPrompt) -> str:
    """Return the text of a templates.toml, which `read_templates` reads back whole."""
    marked = {
        "keep": _present(own.prompt, own.prompt.fixed),
        "optional": _present(own.prompt, own.prompt.optional),
    }
    defaults = asdict(Frame())
    frame = {name: value for name, value in asdict(own.frame).items() if value != defaults[name]}
    tables = {"marks": {name: passages for name, passages in marked.items() if passages}, "frame": frame}
    return template_text({_TABLE: own.prompt}, **{name: table for name, table in tables.items() if table})


def read_templates(path: str | Path) -> UserPrompt:
    """Read a templates.toml that a tuning saved, and that its owner may have edited since."""
    return _parsed(read_toml(path), str(path))


def prompt_json(
    templates: str,
    settings: Mapping[str, Any],
    adaptations: Collection[str] = (),
    prefill_form: Mapping[str, Any] | None = None,
) -> str | None:
    """Return the text of a prompt.json, from that of a templates.toml and the request's other fields.

    `adaptations` names what the server refused, and `prefill_form` has the fields by which it continues a
    started reply. Returns None for a prompt that retrieves its examples,
    since its messages differ from row to row.
    """
    own = _parsed(tomllib.loads(templates), "templates.toml")
    if own.retrieves:
        return None
    messages = own.unfilled()
    if "system" in adaptations:
        from epic.models.endpoint.dialect import without_system  # The endpoint's client is slow to import.

        messages = without_system(messages)
    if prefill_form and messages[-1]["role"] == "assistant":
        messages[-1] |= prefill_form["message_fields"]
        settings = {**prefill_form["request_fields"], **settings}
    unfilled = {name: f"{{{name}}}" for name in own.columns()}
    marked = {"keep": own.prompt.fixed, "optional": own.prompt.optional}
    document = {
        "messages": messages,
        "settings": dict(settings),
        "placeholders": list(unfilled),
        **{name: [fill(one, unfilled, COLUMN) for one in found] for name, found in marked.items() if found},
        "shaped_by": own.frame.shaped_by,
    }
    return json.dumps(document, indent=2, ensure_ascii=False) + "\n"


def checked(prompt: Prompt, name: str) -> Prompt:
    """Return the prompt, or raise InputError if one of its settings has a wrong value."""
    _kind(name).parse("settings", {"sections": {}, "settings": dict(prompt.settings)}, name)
    return prompt


def _parsed(table: Mapping[str, Any], name: str) -> UserPrompt:
    require_format(table, name)
    if _TABLE not in table:
        raise InputError(f"{name} has no [prompt]. Give the templates.toml of a tuning with --data.")
    prompt, marks = _kind(name).parse(_TABLE, table[_TABLE], name), Marks(name)
    try:
        frame = Frame.parse(table.get("frame", {}))
        marked = _PASSAGES.validate_python(table.get("marks", {}))
    except ValidationError as error:
        problem = error.errors()[0]
        where = ".".join(map(str, problem["loc"]))
        raise InputError(f"{name}: under [frame] or [marks], {where} is wrong. {problem['msg']}.") from None
    prompt = replace(
        prompt,
        sections=tuple(replace(one, text=marks.removed_from(one.text)) for one in prompt.sections),
        fixed=marked.get("keep", ()),
        optional=marked.get("optional", ()),
    )
    own = UserPrompt(marks.added_to(prompt), frame)
    if not own.columns():
        raise InputError(
            f"{name} has no placeholder. Write a column's name in braces, such as {{text}}, where each "
            "row's value belongs."
        )
    return own


def _kind(name: str) -> TemplateKind:
    return TemplateKind({"": ()}, None, {}, Path(name), COLUMN)


def _present(prompt: Prompt, passages: tuple[str, ...]) -> list[str]:
    return [passage for passage in passages if any(passage in one.text for one in prompt.sections)]
