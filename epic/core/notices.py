"""Messages for the user: warnings that are given once, and plurals."""

import logging
import threading

log = logging.getLogger("epic")
_said: set[str] = set()
_lock = threading.Lock()


def warn_once(message: str, topic: str = "") -> None:
    """Of the messages on one topic, only the first is given."""
    with _lock:
        if (topic or message) in _said:
            return
        _said.add(topic or message)
    log.warning("%s", message)


def counted(number: int, noun: str) -> str:
    return f"{number:,} {noun}" if number == 1 else f"{number:,} {noun}s"
