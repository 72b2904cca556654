"""Messages for the user: warnings that are given once, and plurals."""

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


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
