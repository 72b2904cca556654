"""Turns records that were read from JSON back into values."""

from collections.abc import Callable, Mapping
from typing import Any, TypeVar

T = TypeVar("T")


def rebuilt(kind: Callable[..., T], record: Mapping[str, Any], **typed: Any) -> T:
    """`typed` replaces the fields that JSON cannot hold as they are."""
    return kind(**{**record, **typed})
