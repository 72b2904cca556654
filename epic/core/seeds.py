"""Stable digests, and the seeds derived from them."""

import hashlib
import json
from dataclasses import fields
from typing import Any

UNLESS_DEFAULT = {"digest": "unless default"}
"""Metadata for a field that is added to a stored dataclass, so that the digests of old values stay."""


def digest(*parts: object) -> str:
    """Return a SHA-256 of JSON values and dataclasses of them, in hex. It is the same in every process."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"), default=by_field)
    return hashlib.sha256(text.encode()).hexdigest()


def derive_seed(*parts: object) -> int:
    """Return a seed that depends only on `parts`. It is below 2**31, so every endpoint accepts it."""
    return int(digest(*parts)[:8], 16) >> 1


def by_field(value: Any) -> dict[str, Any]:
    """Return a dataclass's fields by name, without those marked `UNLESS_DEFAULT` that have their default."""
    return {
        field.name: getattr(value, field.name)
        for field in fields(value)
        if field.metadata != UNLESS_DEFAULT or getattr(value, field.name) != field.default
    }
