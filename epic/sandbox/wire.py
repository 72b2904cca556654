"""Messages between EPiC and its fork servers. Code under test never holds either end."""

import marshal
import os
from typing import Any


def encode(message: Any) -> bytes:
    body = marshal.dumps(message)
    return len(body).to_bytes(8, "little") + body


def receive(descriptor: int) -> Any:
    """Raises EOFError if the other side has gone."""
    size = int.from_bytes(_read(descriptor, 8), "little")
    return marshal.loads(_read(descriptor, size))


def _read(descriptor: int, size: int) -> bytearray:
    data = bytearray()
    while len(data) < size:
        chunk = os.read(descriptor, min(size - len(data), 2**18))
        if not chunk:
            raise EOFError
        data += chunk
    return data
