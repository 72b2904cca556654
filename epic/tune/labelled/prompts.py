"""A user's own prompt: read from their text, saved as TOML, and rendered for a row."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from pathlib import Path

from epic.core.errors import InputError
from epic.core.prompt import Prompt, Section
from epic.datasets.files import read_text, read_toml
from epic.datasets.tables import column_key
from epic.runs.rendering import COLUMN, Rendered, render, slots
from epic.runs.templates import FORMAT, TemplateKind, prompt_tables, require_format, toml_table

_TABLE = "prompt"


def read_prompt(path: str | Path) -> Prompt:
    """A text file, with a section for each paragraph, or a prompt that an earlier tuning saved."""
    if Path(path).suffix.lower() != ".toml":
        prompt = Prompt(named_sections(re.split(r"\n\n(?=\S)", read_text(path).strip())))
    else:
        require_format(table := read_toml(path), str(path))
        if _TABLE not in table:
            raise InputError(f"{path} has no [prompt]. Give the templates.toml of a tuning with --data.")
        prompt = TemplateKind({"": ()}, None, {}, Path(path), COLUMN).parse(_TABLE, table[_TABLE], str(path))
    if not columns(prompt):
        raise InputError(
            f"{path} has no placeholder. Write a column's name in braces, such as {{text}}, where each "
            "row's value belongs."
        )
    return prompt


def named_sections(texts: Iterable[str]) -> tuple[Section, ...]:
    """Named `instruction`, or `input` if they have a placeholder, and numbered from the second on."""
    sections, counts = [], Counter[str]()
    for text in texts:
        kind = "input" if slots(Section("", text), COLUMN) else "instruction"
        counts[kind] += 1
        sections.append(Section(kind if counts[kind] == 1 else f"{kind}_{counts[kind]}", text))
    return tuple(sections)


def columns(prompt: Prompt) -> list[str]:
    """The columns that the prompt's placeholders name."""
    return list(dict.fromkeys(name for section in prompt.sections for name in slots(section, COLUMN)))


def to_toml(prompt: Prompt) -> str:
    return "\n".join([toml_table("", {"format": FORMAT}), *prompt_tables(_TABLE, prompt)])


def rendered(prompt: Prompt, values: Mapping[str, str], *, prefill: bool) -> Rendered:
    return render(prompt, values, prefill=prefill, placeholder=COLUMN)


def chat_messages(prompt: Prompt, row: Mapping[str, object]) -> list[dict[str, str]]:
    """What a tuning would send for this row. The start of the reply, if any, is the last message."""
    cells = {column_key(str(name)): value for name, value in row.items()}
    if missing := [name for name in columns(prompt) if column_key(name) not in cells]:
        raise InputError(f'The prompt has {{{missing[0]}}}, but the row has no "{missing[0]}".')
    found = {name: row.get(name, cells[column_key(name)]) for name in columns(prompt)}
    values = {name: "" if value is None else str(value).strip() for name, value in found.items()}
    messages, start = rendered(prompt, values, prefill=True)
    chat = [{"role": str(message.role), "content": message.content} for message in messages]
    return chat + ([{"role": "assistant", "content": start}] if start else [])
