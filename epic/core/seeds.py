"""Stable digests, and the seeds derived from them."""

import hashlib
import json
from dataclasses import fields
from typing import Any

UNLESS_DEFAULT = {"digest": "unless default"}
"""Metadata for a field that is added to a stored dataclass, so that the digests of old values stay."""


def digest(*parts: object) -> str:
    """The same hex string in every process, for JSON values and dataclasses of them."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"), default=by_field)
    return hashlib.sha256(text.encode()).hexdigest()


def derive_seed(*parts: object) -> int:
    """A seed in 0..2**31, the range that every endpoint accepts."""
    return int(digest(*parts)[:8], 16) >> 1


def by_field(value: Any) -> dict[str, Any]:
    """A dataclass as JSON can hold it."""
    return {
        field.name: getattr(value, field.name)
        for field in fields(value)
        if field.metadata != UNLESS_DEFAULT or getattr(value, field.name) != field.default
    }
