"""Stops before model-written code runs where it could reach the user's files or the network."""

import os
import socket
import tempfile
from collections.abc import Collection, Iterator
from contextlib import contextmanager
from pathlib import Path

from epic.core.errors import InputError

ACCEPTING_VARIABLE = "EPIC_ALLOW_UNCONFINED"
"""The consent belongs to a machine, so no run records it and no project's file can give it."""
READING, WRITING, NETWORK = "reading files", "writing files", "network"
_RISKS = {READING: "read your files", WRITING: "change your files", NETWORK: "use the network"}


def risk_accepted() -> bool:
    """Whether the user lets model-written code run where the sandbox does not hold."""
    return os.environ.get(ACCEPTING_VARIABLE) == "1"


@contextmanager
def attempts() -> Iterator[dict[str, str]]:
    """Yield Python statements, by name, that confined code must fail to run.

    They reach for a file, a folder and a loopback listener that are set up for the purpose.
    """
    with (
        tempfile.TemporaryDirectory(prefix="epic-check-") as folder,
        socket.create_server(("127.0.0.1", 0)) as listener,
    ):
        private = Path(folder, "private")
        private.write_text("private")
        yield {
            READING: f"open({str(private)!r}, 'rb').read()",
            WRITING: f"open({str(private.with_name('new'))!r}, 'wb')",
            NETWORK: f"import socket; socket.socket().connect({listener.getsockname()!r})",
        }


def refuse(succeeded: Collection[str], missing: str, remedy: str = "") -> None:
    """Raise InputError if any attempt succeeded.

    `missing` names the mechanisms that this system lacks. `remedy` is a further sentence of advice.
    """
    if not succeeded:
        return
    risks = " and ".join(_RISKS[name] for name in succeeded)
    cause = f", because it runs without {missing}" if missing else ""
    raise InputError(
        f"The sandbox would let model-written code {risks}{cause}. So none was run. {remedy}"
        "To accept the risk, as in a container that holds nothing private, give --allow-unconfined "
        f"or set {ACCEPTING_VARIABLE}=1."
    )


def listed(missing: dict[str, str]) -> str:
    """Name each missing mechanism with its reason."""
    return ", ".join(f"{name} ({reason})" for name, reason in missing.items())
