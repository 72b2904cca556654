"""Stable digests, and the seeds derived from them."""

import hashlib
import json
from dataclasses import asdict


def digest(*parts: object) -> str:
    """The same hex string in every process, for JSON values and dataclasses of them."""
    text = json.dumps(parts, sort_keys=True, separators=(",", ":"), default=asdict)
    return hashlib.sha256(text.encode()).hexdigest()


def derive_seed(*parts: object) -> int:
    """A seed in 0..2**31, the range that every endpoint accepts."""
    return int(digest(*parts)[:8], 16) >> 1
