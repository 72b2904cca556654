"""Remove what a model writes that is not part of its answer."""

import re

_END = (
    r"<\|(?:endoftext|end_of_text|im_end|eot_id|eom_id|end|EOT|file_separator)\|>"
    r"|<\uff5cend\u2581of\u2581sentence\uff5c>|<end_of_turn>|(?:</s>|<eos>)(?=\s*\Z)"
)
_TAG = r"think(?:ing)?>"
# A quote straight after a word is an apostrophe, unless the word is a string prefix.
_ONE_LINE_STRING = (
    r"""(?<![\w\\])[rRbBfFuU]{0,2}(?:"[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*')"""
)
_LONG_STRING = r"(?<!\\)(?:\"{3}[\s\S]*?\"{3}|'{3}[\s\S]*?'{3})"
_ANY_MARK = re.compile(rf"{_END}|</?{_TAG}")
_MARK = re.compile(
    rf"(?P<end>{_END})|(?P<open>^[ \t]*<{_TAG})|(?P<inline><{_TAG})|(?P<close></{_TAG})"
    rf"|(?<!\S)# (?=.{{0,200}}</?{_TAG})(?:(?!{_END}).)*|[rRbBfFuU]{{0,2}}{_LONG_STRING}|{_ONE_LINE_STRING}",
    re.MULTILINE,
)
_CLOSE = re.compile(rf"(?P<close></{_TAG})|{_ONE_LINE_STRING}")


def clean(reply: str) -> str:
    """The reply without `<think>` drafts, and up to its first end-of-text token. Strings are left alone."""
    if not _ANY_MARK.search(reply):
        return reply
    kept: list[str] = []
    start = position = 0
    may_close = True
    while match := _MARK.search(reply, position):
        position = match.end()
        if match["close"]:  # The chat template opened the draft, so all before it is draft.
            kept, start = [], position
        elif match["end"]:
            return "".join(kept) + reply[start : match.start()]
        elif match["open"] or match["inline"]:
            closed = _draft_end(reply, position) if may_close else None
            may_close = closed is not None
            if closed is not None:
                kept.append(reply[start : match.start()])
                start = position = closed
            elif match["open"]:
                return "".join(kept) + reply[start : match.start()]
    return "".join(kept) + reply[start:]


def _draft_end(reply: str, start: int) -> int | None:
    return next((match.end() for match in _CLOSE.finditer(reply, start) if match["close"]), None)
