"""Reads a user's prompt from a text file, from JSON chat messages, or from what a tuning saved."""

import json
import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, Self

from epic.core.errors import InputError
from epic.core.notices import warn_once
from epic.core.prompt import Place, Prompt, Value
from epic.datasets.fields import column_key
from epic.datasets.files import Record, encodable, read_text
from epic.datasets.tables import Table
from epic.runs.rendering import COLUMN
from epic.tune.labelled import braces, saved
from epic.tune.labelled.marks import Marks
from epic.tune.labelled.prompts import Frame, UserPrompt, named_sections
from epic.tune.labelled.turns import CONVERSATION, SYSTEM_ROLES, Turn, conversation, read_turns

_LIMITS = ("max_tokens", "max_completion_tokens", "max_output_tokens")
_NOT_OF_THE_PROMPT = ("model", "n", "seed", "stream", "stream_options", "store")
_FOR_A_STARTED_REPLY = ("continue_final_message", "add_generation_prompt")
_SAVED_KEYS = ("placeholders", "keep", "optional", "shaped_by")
_UNFILLED = "If the braces in the prompt are literal text, double them: {{text}}."


@dataclass(frozen=True)
class PromptFile:
    """A prompt's file, before the data's columns tell which of its braces are placeholders."""

    name: str
    turns: Sequence[Turn] = ()
    is_text: bool = False
    """The file gave no roles."""
    request: Mapping[str, Any] = field(default_factory=dict)
    """The fields beside the messages, in a JSON file that is a whole request."""
    tuned: UserPrompt | None = None
    """What a templates.toml holds."""

    @classmethod
    def read(cls, path: str | Path) -> Self:
        name, suffix = str(path), Path(path).suffix.lower()
        if suffix == ".toml":
            return cls(name, tuned=saved.read_templates(path))
        if suffix in (".yaml", ".yml"):
            raise InputError(f"{path} is YAML. Save the prompt as plain text, or its messages as JSON.")
        text = read_text(path)
        if not text.strip():
            raise InputError(f"{path} is empty. Write your prompt in it.")
        if suffix != ".json" and not re.match(
            r'\s*(\[\s*\{\s*"(role|content)"|\{\s*"(messages|model)")', text
        ):
            return cls(name, [Turn("user", re.sub(r"\A\s*\n", "", text.rstrip()))], is_text=True)
        try:
            found = json.loads(text)
        except (ValueError, RecursionError) as error:
            raise InputError(f"{path} is not valid JSON: {error}.") from None
        if isinstance(found, str):
            return cls(name, [Turn("user", encodable(found))], is_text=True)
        request = dict(found) if isinstance(found, dict) else {"messages": found}
        messages = request.pop("messages", None)
        if not isinstance(messages, list) or not messages:
            raise InputError(
                f'{path} has no chat messages. Write a list of them, or put one under "messages".'
            )
        return cls(name, read_turns(messages, name), request=request)

    def likely_columns(self) -> list[str]:
        """Return the names that may be columns, by which a table's header can be found."""
        if self.tuned:
            return self.tuned.columns()
        return [name for turn in self.turns for name in braces.names_in(turn.content)]

    def bound_to(self, table: Table, label: str = "", user: str | None = None) -> UserPrompt:
        """Return the prompt for this data. Raises InputError if the two do not fit.

        `user` is the template of the user's message, which makes the file its system message.
        """
        if user is not None and (self.tuned or any(one.role == "user" for one in self.turns) != self.is_text):
            raise InputError(f"{self.name} already has the user's message. Leave out --user.")
        found = self.tuned or self._from_turns(table, label, user)
        for name in found.columns():
            if label and column_key(name) in (column_key(label), column_key(label.rpartition(".")[2])):
                raise InputError(
                    f"{self.name} has {{{name}}}, which would show the model the right answer. Take it out."
                )
        table.require(found.columns(), _UNFILLED)
        return replace(found, frame=replace(found.frame, cells="exact" if table.is_json else "trimmed"))

    def messages(self, row: Mapping[str, Any]) -> list[dict[str, str]]:
        """Return the messages that are sent for one row."""
        table = Table("The row", [Record(dict(row), "The row")], is_json=True)
        return (self.tuned or self.bound_to(table)).messages(row)

    def _from_turns(self, table: Table, label: str, user: str | None) -> UserPrompt:
        turns = list(self.turns)
        if user is not None:
            turns = [Turn("system", turns[0].content)] if self.is_text else turns
            turns.append(Turn("user", f"{{{user}}}" if "{" not in user and table.has(user) else user))
        marks = Marks(self.name)
        texts = map(marks.removed_from, self._templates([turn.content for turn in turns], table, label))
        turns = [Turn(turn.role, text) for turn, text in zip(turns, texts, strict=True)]
        if not Frame(before=tuple(turns)).columns():
            turns = self._with_input(turns, table, label, user)
        found = _assembled(_with_conversations(turns, table), self.name)
        settings, params = _decoding(self.request, self.name)
        fixed, optional, shaped_by = (self._listed(key) for key in ("keep", "optional", "shaped_by"))
        prompt = replace(
            found.prompt.with_settings(**settings),
            fixed=tuple(map(self._saved_template, fixed)),
            optional=tuple(map(self._saved_template, optional)),
        )
        frame = replace(found.frame, params=params, shaped_by=shaped_by)
        return UserPrompt(marks.added_to(saved.checked(prompt, self.name)), frame)

    def _templates(self, texts: Sequence[str], table: Table, label: str) -> list[str]:
        def is_column(name: str) -> bool:
            return bool(name) and column_key(name) != column_key(label) and table.has(name)

        if "placeholders" in self.request:
            return [self._saved_template(text) for text in texts]
        return braces.as_templates(texts, is_column, self.name)

    def _saved_template(self, text: str) -> str:
        return braces.with_placeholders(text, self._listed("placeholders"), self.name)

    def _listed(self, key: str) -> tuple[str, ...]:
        listed = self.request.get(key, [])
        if not isinstance(listed, list) or not all(isinstance(one, str) for one in listed):
            raise InputError(f'{self.name}: "{key}" must be a list of strings.')
        return tuple(listed)

    def _with_input(self, turns: list[Turn], table: Table, label: str, user: str | None) -> list[Turn]:
        """A prompt with no placeholder is a system prompt, if the data has just one column of input."""
        inputs = [name for name in table.columns() if not label or not _is_within(name, label)]
        if user is not None or len(inputs) != 1 or (turns[-1].role == "user" and not self.is_text):
            raise InputError(
                f"{self.name} has no placeholder. Write a column's name in braces where each row's value "
                "belongs. If it is a system prompt, give the user's message too, such as "
                f"--user '{{{(inputs or ['text'])[0]}}}'. The data has: {', '.join(inputs[:20])}."
            )
        warn_once(f'The prompt has no placeholder, so it is sent as it is, before each row\'s "{inputs[0]}".')
        opening = [Turn("system", turns[0].content)] if self.is_text else turns
        return [*opening, Turn("user", braces.with_placeholders(f"{{{inputs[0]}}}", inputs, table.name))]


def _is_within(path: str, label: str) -> bool:
    return f".{column_key(label)}." in f".{column_key(path)}."


def _with_conversations(turns: list[Turn], table: Table) -> list[Turn]:
    """A user's message that is only a placeholder stands for the rows' conversations, if they hold any."""
    last = turns[-1]
    alone = COLUMN.fullmatch(last.content)
    if len(turns) == 1 or last.role != "user" or not alone or not table.has(alone[1]):
        return turns
    if any(conversation(row.cells[alone[1]], row.place) for row in table.select([alone[1]])):
        return [*turns[:-1], Turn(CONVERSATION, last.content)]
    return turns


def _assembled(turns: list[Turn], name: str) -> UserPrompt:
    """The opening system message, the user's last message and a started reply become sections."""
    parts: list[tuple[Place | None, str]] = []
    system_role = "system"
    if turns[0].role in SYSTEM_ROLES:
        system_role = turns[0].role
        parts.append(("system", turns[0].content))
        turns = turns[1:]
    asking = [number for number, turn in enumerate(turns) if turn.role in ("user", CONVERSATION)]
    if asking and turns[asking[-1]].role == "user":
        before, after = turns[: asking[-1]], turns[asking[-1] + 1 :]
        parts.append((None, turns[asking[-1]].content))
        if after and after[-1].role == "assistant":
            parts.append(("reply", after.pop().content))
        frame = Frame(tuple(before), tuple(after), system_role)
    else:
        frame = Frame(tuple(turns), (), system_role, system_only=True)
    placed = [(place, text) for place, whole in parts if whole.strip() for text in _paragraphs(whole, place)]
    if not placed:
        raise InputError(f"{name} has no text to tune. Begin it with a system message.")
    sections = named_sections(text for _, text in placed)
    prompt = Prompt(
        tuple(replace(one, place=place) for one, (place, _) in zip(sections, placed, strict=True))
    )
    return UserPrompt(prompt, frame)


def _paragraphs(text: str, place: Place | None) -> list[str]:
    """Joined by blank lines, these give the text again. The start of a reply stays whole."""
    if place == "reply":
        return [text]
    body = text.lstrip()
    first, *rest = re.split(r"\n\n(?=\S)", body)
    return [text.removesuffix(body) + first, *rest]


def _decoding(request: Mapping[str, Any], name: str) -> tuple[dict[str, Value], tuple[str, ...]]:
    """The request's fields that are settings of the prompt, and the others as `--param` takes them."""
    nested = request.get("settings") or {}
    if not isinstance(nested, dict):
        raise InputError(f'{name}: "settings" must be an object of the request\'s fields.')
    left_out = ("settings", *_SAVED_KEYS, *_NOT_OF_THE_PROMPT, *_FOR_A_STARTED_REPLY)
    given = {**request, **nested}
    given |= given.pop("extra_body", None) or {}
    fields = {key: value for key, value in given.items() if key not in left_out and value is not None}
    settings = {key: fields.pop(key) for key in ("temperature", "reasoning_effort") if key in fields}
    for key in _LIMITS:
        if key in fields:
            settings["max_tokens"] = fields.pop(key)
    stop = fields.pop("stop", [])
    stops = stop if isinstance(stop, list) else [stop]
    if len(stops) > 1:
        raise InputError(f'{name}: EPiC sends one stop text, and "stop" has {len(stops)}. Keep one.')
    if stops:
        settings["stop"] = stops[0]
    return settings, tuple(f"{key}={json.dumps(value)}" for key, value in fields.items())
