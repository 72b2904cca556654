"""Tells how a file's text is encoded."""

import json
import tokenize
from contextlib import suppress


def encoding_of(data: bytes, *, is_source: bool = False) -> str:
    """Return the encoding that the data's byte order mark gives, or else UTF-8.

    With `is_source`, a `coding` line as in Python counts too.
    """
    if is_source:
        with suppress(SyntaxError):
            return tokenize.detect_encoding(iter(data[:1000].splitlines(keepends=True)).__next__)[0]
    return json.detect_encoding(data)
