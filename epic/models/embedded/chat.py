"""Turns a request into a model's own tokens, and tokens into text."""

import json
import re
from collections.abc import Sequence

from tokenizers import Tokenizer

from epic.core.calls import Request
from epic.core.errors import InputError
from epic.models.embedded.chat_template import ChatTemplate
from epic.models.embedded.checkpoint import Vocabulary

_MARK = "\ufdd0"
"""A Unicode noncharacter. While the template runs, it hides each special token that a message spells."""
_CONTROL_SPELLING = re.compile(r"<[|\uff5c].+[|\uff5c]>")
"""Qwen does not flag all of its control tokens as special: `<|fim_middle|>` is one that it leaves out."""


class Chat:
    """A model's chat template and tokenizer."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self._template = ChatTemplate(vocabulary)
        try:
            self._tokenizer = Tokenizer.from_str(vocabulary.tokenizer_json).compile()
        except ValueError as error:
            raise InputError(f"Cannot read the model's tokenizer: {error}") from error
        added = json.loads(vocabulary.tokenizer_json).get("added_tokens") or []
        self._specials = {
            token["content"]: token["id"]
            for token in added
            if token["special"] or _CONTROL_SPELLING.fullmatch(token["content"])
        }
        names = "|".join(map(re.escape, sorted(self._specials, key=len, reverse=True))) or "(?!)"
        self._special = re.compile(f"({names})")
        self._to_hide = re.compile(f"{names}|{_MARK}")
        self.end_ids = vocabulary.end_ids | set(self._specials.values())
        """Any special token ends a reply, since what follows it is no longer the answer."""

    def encode(self, request: Request) -> list[int]:
        """Return the prompt's tokens, including the start of the reply.

        Only the template can write special tokens. In a message, their spelling is plain text.
        """
        hidden: list[str] = []

        def hide(match: re.Match[str]) -> str:
            hidden.append(match[0])
            return f"{_MARK}{len(hidden) - 1}{_MARK}"

        messages = [{"role": m.role, "content": self._to_hide.sub(hide, m.content)} for m in request.messages]
        pieces = self._special.split(self._template.render(messages))
        tokens: list[int] = []
        for index, piece in enumerate(pieces):
            if index % 2:
                tokens.append(self._specials[piece])
                continue
            text = re.sub(f"{_MARK}(\\d+){_MARK}", lambda match: hidden[int(match[1])], piece)
            text += request.prefill if index == len(pieces) - 1 else ""
            text = text.encode(errors="replace").decode()
            tokens += self._tokenizer.encode(text, add_special_tokens=False, encode_special_tokens=True).ids
        return tokens

    def continuation(self, previous: int, tokens: Sequence[int]) -> str:
        """The text that `tokens` add. Without what went before, some tokenizers drop a leading space."""
        before = self._tokenizer.decode([previous])
        whole = self._tokenizer.decode([previous, *tokens])
        return whole[len(before) :] if whole.startswith(before) else self._tokenizer.decode(list(tokens))
