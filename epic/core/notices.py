"""Messages for the user: warnings that are given once, and plurals."""

import logging
import threading

log = logging.getLogger("epic")
_said: set[str] = set()
_lock = threading.Lock()


def warn_once(message: str, topic: str = "") -> None:
    """Log a warning, unless this process has already logged it, or another on the same `topic`."""
    with _lock:
        if (topic or message) in _said:
            return
        _said.add(topic or message)
    log.warning("%s", message)


def counted(number: int, noun: str) -> str:
    """Return the number with its noun, as in "1 test" and "1,200 tests"."""
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
