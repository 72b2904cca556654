"""Turns records that were read from JSON back into values."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

T = TypeVar("T")


def rebuilt(kind: Callable[..., T], record: Mapping[str, Any], **typed: Any) -> T:
    """Return `kind(**record)`, with `typed` in place of the fields whose types JSON does not keep."""
    return kind(**{**record, **typed})
