"""Warnings that a user should see once."""

import logging
import threading

log = logging.getLogger("epic")
_said: set[str] = set()
_lock = threading.Lock()


def warn_once(message: str) -> None:
    with _lock:
        if message in _said:
            return
        _said.add(message)
    log.warning("%s", message)
