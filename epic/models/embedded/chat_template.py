"""Renders a model's Jinja chat template the way that transformers does, with thinking off."""

import json
import re
from collections.abc import Mapping, Sequence
from datetime import datetime
from typing import Any, NoReturn

from jinja2 import TemplateError, nodes
from jinja2.ext import Extension, loopcontrols
from jinja2.parser import Parser
from jinja2.sandbox import ImmutableSandboxedEnvironment

from epic.core.errors import InputError, TaskError
from epic.models.embedded.checkpoint import Vocabulary

TODAY = datetime(2026, 1, 1)
"""The date that every template is given. The real date would change a run's prompts from day to day."""
_OPEN_THOUGHT = re.compile(r"<think>\s*\Z")


class ChatTemplate:
    """Turns messages into the text that a model was trained to continue."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        if not vocabulary.chat_template:
            raise InputError("This model has no chat template. Choose its instruction-tuned version.")
        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=[_Generation, loopcontrols]
        )
        jinja.filters["tojson"] = _to_json
        names = {
            "bos_token": vocabulary.bos,
            "eos_token": vocabulary.eos,
            "raise_exception": _refuse,
            "strftime_now": TODAY.strftime,
        }
        try:
            self._template = jinja.from_string(vocabulary.chat_template, globals=names)
        except TemplateError as error:
            raise InputError(f"Cannot read the model's chat template: {error}") from error

    def render(self, messages: Sequence[Mapping[str, str]]) -> str:
        """Return the text of these messages, up to the point where the model's answer begins.

        Raises TaskError if the template refuses them, as some do for a system message.
        """
        try:
            text = self._template.render(
                messages=messages,
                tools=None,
                documents=None,
                add_generation_prompt=True,
                enable_thinking=False,
            )
        except TemplateError as error:
            raise TaskError(f"The model's chat template refused the prompt: {error}") from error
        # DeepSeek-R1's distillations open a thought whatever `enable_thinking` says, so we close it.
        return f"{text}\n</think>\n\n" if _OPEN_THOUGHT.search(text) else text


class _Generation(Extension):
    """`{% generation %}` marks the assistant's text for training. It renders as its body."""

    tags = {"generation"}  # noqa: RUF012 (Jinja declares it so)

    def parse(self, parser: Parser) -> nodes.Node:
        line = next(parser.stream).lineno
        return nodes.Scope(parser.parse_statements(("name:endgeneration",), drop_needle=True), lineno=line)


def _to_json(value: object, *, ensure_ascii: bool = False, **options: Any) -> str:
    """Jinja's own `tojson` escapes characters for HTML, which no model was trained on."""
    return json.dumps(value, ensure_ascii=ensure_ascii, **options)


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)
