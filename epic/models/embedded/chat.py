"""Turns a request into a model's own tokens, and tokens into text."""

import json
import re
from collections.abc import Sequence
from typing import NoReturn

from jinja2 import TemplateError
from jinja2.sandbox import ImmutableSandboxedEnvironment
from tokenizers import Tokenizer

from epic.core.calls import Request
from epic.core.errors import InputError, TaskError
from epic.models.embedded.checkpoint import Vocabulary

_MARK = "\ufdd0"
"""A Unicode noncharacter, which stands in for a message while the template runs."""


class Chat:
    def __init__(self, vocabulary: Vocabulary) -> None:
        if not vocabulary.chat_template:
            raise InputError("This model has no chat template. Choose its instruction-tuned version.")
        try:
            self._tokenizer = Tokenizer.from_str(vocabulary.tokenizer_json).compile()
        except ValueError as error:
            raise InputError(f"Cannot read the model's tokenizer: {error}") from error
        added = json.loads(vocabulary.tokenizer_json).get("added_tokens") or []
        self._specials = {token["content"]: token["id"] for token in added if token["special"]}
        names = "|".join(map(re.escape, sorted(self._specials, key=len, reverse=True))) or "(?!)"
        self._special = re.compile(f"({names})")
        self.end_ids = vocabulary.end_ids | {
            n for name, n in self._specials.items() if name == vocabulary.eos
        }
        jinja = ImmutableSandboxedEnvironment(
            trim_blocks=True, lstrip_blocks=True, extensions=["jinja2.ext.loopcontrols"]
        )
        self._template = jinja.from_string(
            vocabulary.chat_template,
            globals={"bos_token": vocabulary.bos, "eos_token": vocabulary.eos, "raise_exception": _refuse},
        )

    def encode(self, request: Request) -> list[int]:
        """Only the template can write control tokens. In a message, their spelling is plain text."""
        contents = [message.content for message in request.messages]
        messages = [{"role": m.role, "content": f"{_MARK}{i}{_MARK}"} for i, m in enumerate(request.messages)]
        try:
            frame = self._template.render(
                messages=messages, add_generation_prompt=True, enable_thinking=False
            )
        except TemplateError as error:
            raise TaskError(f"The model's chat template refused the prompt: {error}") from error
        pieces = self._special.split(frame)
        tokens: list[int] = []
        for index, piece in enumerate(pieces):
            if index % 2:
                tokens.append(self._specials[piece])
                continue
            text = re.sub(f"{_MARK}(\\d+){_MARK}", lambda match: contents[int(match[1])], piece)
            text += request.prefill if index == len(pieces) - 1 else ""
            text = text.encode(errors="replace").decode()
            tokens += self._tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids
        return tokens

    def continuation(self, previous: int, tokens: Sequence[int]) -> str:
        """The text that `tokens` add. Without what went before, some tokenizers drop a leading space."""
        before = self._tokenizer.decode([previous])
        whole = self._tokenizer.decode([previous, *tokens])
        return whole[len(before) :] if whole.startswith(before) else self._tokenizer.decode(list(tokens))


def _refuse(message: str) -> NoReturn:
    raise TemplateError(message)
