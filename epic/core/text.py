"""Tells how a file's text is encoded."""

import json
import tokenize
from contextlib import suppress


def encoding_of(data: bytes, *, is_source: bool = False) -> str:
    """By its byte order mark, or for source code by its `coding` line. Otherwise it is UTF-8."""
    if is_source:
        with suppress(SyntaxError):
            return tokenize.detect_encoding(iter(data[:1000].splitlines(keepends=True)).__next__)[0]
    return json.detect_encoding(data)
