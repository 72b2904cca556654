"""Remove what a model writes that is not part of its answer."""

import re

_END = (
    r"<\|(?:endoftext|end_of_text|im_end|eot_id|eom_id|end|return|EOT|file_separator)\|>"
    r"|<\uff5cend\u2581of\u2581sentence\uff5c>|<end_of_turn>|(?:</s>|<eos>)(?=\s*\Z)"
)
_OPEN = r"<(?:think(?:ing)?|thought)>|\[THINK\]"
_SHUT = r"</(?:think(?:ing)?|thought)>|\[/THINK\]"
_FINAL = r"<\|channel\|>final\b[^\n]{0,40}?<\|message\|>"
_CHANNELS = re.compile(r"\s*(?:<\|start\|>assistant)?<\|channel\|>(?:analysis|commentary|final)")
# A server that drops Harmony's special tokens leaves only the channels' names.
_BARE_CHANNELS = re.compile(r"\s*(analysis\S.*?)assistantfinal", re.DOTALL)
# A quote straight after a word is an apostrophe, unless the word is a string prefix.
_ONE_LINE_STRING = (
    r"""(?<![\w\\])[rRbBfFuU]{0,2}(?:"[^"\\\n]*(?:\\.[^"\\\n]*)*"|'[^'\\\n]*(?:\\.[^'\\\n]*)*')"""
)
_LONG_STRING = r"(?<!\\)(?:\"{3}[\s\S]*?\"{3}|'{3}[\s\S]*?'{3})"
_ANY_MARK = re.compile(rf"{_END}|{_OPEN}|{_SHUT}|{_FINAL}")
_MARK = re.compile(
    rf"(?P<close>{_SHUT}|(?:<\|end\|>\s*<\|start\|>assistant)?{_FINAL})|(?P<end>{_END})"
    rf"|(?P<open>^[ \t]*(?:{_OPEN}))|(?P<inline>{_OPEN})"
    rf"|(?<!\S)# (?=.{{0,200}}(?:{_OPEN}|{_SHUT}))(?:(?!{_END}).)*"
    rf"|[rRbBfFuU]{{0,2}}{_LONG_STRING}|{_ONE_LINE_STRING}",
    re.MULTILINE,
)
_CLOSE = re.compile(rf"(?P<close>{_SHUT})|{_ONE_LINE_STRING}")


def clean(reply: str) -> str:
    """The reply without its thoughts, and up to its first end-of-text token. Strings are left alone."""
    return _parts(reply)[1]


def split_thoughts(reply: str) -> tuple[str, str]:
    """A reply's marked thoughts, and its answer. A reply with none is left as it is."""
    thoughts, answer = _parts(reply)
    return (thoughts, answer) if thoughts else ("", reply)


def _parts(reply: str) -> tuple[str, str]:
    thoughts: list[str] = []
    if _CHANNELS.match(reply):
        final = re.search(_FINAL, reply)
        if final is None:
            return reply, ""
        thoughts, reply = [reply[: final.end()]], reply[final.end() :]
    elif bare := _BARE_CHANNELS.match(reply):
        thoughts, reply = [bare[1]], reply[bare.end() :]
    answer = _answer(reply, thoughts) if _ANY_MARK.search(reply) else reply
    return "".join(thoughts), answer


def _answer(reply: str, thoughts: list[str]) -> str:
    """What is left once the drafts are moved to `thoughts`."""
    kept: list[str] = []
    start = position = 0
    may_close = True
    while match := _MARK.search(reply, position):
        position = match.end()
        if match["close"]:  # The chat template opened the draft, so all before it is draft.
            thoughts += [*kept, reply[start:position]]
            kept, start = [], position
        elif match["end"]:
            return "".join(kept) + reply[start : match.start()]
        elif match["open"] or match["inline"]:
            closed = _draft_end(reply, position) if may_close else None
            may_close = closed is not None
            if closed is not None:
                kept.append(reply[start : match.start()])
                thoughts.append(reply[match.start() : closed])
                start = position = closed
            elif match["open"]:
                thoughts.append(reply[match.start() :])
                return "".join(kept) + reply[start : match.start()]
    return "".join(kept) + reply[start:]


def _draft_end(reply: str, start: int) -> int | None:
    return next((match.end() for match in _CLOSE.finditer(reply, start) if match["close"]), None)
