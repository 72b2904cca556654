"""Records what a search learns of its project.

Tests may be flaky and projects change, so a resumed or replayed search must be told what the first one was.
"""

import base64
from collections.abc import Callable
from typing import Any

from epic.core.errors import HarnessError, TaskError
from epic.store.run import RunStore

Record = dict[str, Any]


def recorded(store: RunStore | None, kind: str, key: str, compute: Callable[[], Record]) -> Record:
    """Return the record of this kind and key, and compute it only if the store has none.

    A TaskError is recorded too, and raised again each time. A HarnessError is not, since it may be mended.
    """

    def answer() -> Record:
        try:
            return compute()
        except HarnessError:
            raise
        except TaskError as error:
            return {"error": str(error)}

    record = store.memo(kind, key, answer) if store else answer()
    if "error" in record:
        raise TaskError(record["error"])
    return record


def as_text(data: bytes) -> str:
    """Return a file's bytes in Base64, as records hold them."""
    return base64.b64encode(data).decode()
