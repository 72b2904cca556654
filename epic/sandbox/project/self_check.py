"""Tries whether a project's tests would be kept from the user's files and from the network."""

import json
import subprocess
import sys
from functools import cache
from pathlib import Path

from epic.sandbox import exposure
from epic.sandbox.client import fault

_START = """import json, socket, sys
sys.path.append(sys.argv[1])
from epic.sandbox.project.supervisor import try_confined
print(json.dumps(try_confined(json.loads(sys.argv[2]))))"""
_NAMESPACES = (
    "On Ubuntu, `sudo sysctl kernel.apparmor_restrict_unprivileged_userns=0` allows the namespaces that it "
    "needs. --allow-network grants the network alone. "
)


def require_confined(*, network: bool) -> None:
    """Raise InputError unless tests are confined or the user accepts the risk.

    `network` says that the user has granted the network, so that reaching it is no fault.
    """
    if exposure.risk_accepted():
        return
    succeeded, missing = try_sandbox()
    exposed = [name for name in succeeded if not (network and name == exposure.NETWORK)]
    remedy = _NAMESPACES if exposed == [exposure.NETWORK] and sys.platform == "linux" else ""
    exposure.refuse(exposed, exposure.listed(missing), remedy)


@cache
def try_sandbox() -> tuple[list[str], dict[str, str]]:
    """Return the attempts that succeed in a project's sandbox, and the mechanisms that it lacks."""
    with exposure.attempts() as attempts:
        root = str(Path(__file__).parents[3])
        ended = subprocess.run(
            [sys.executable, "-ISB", "-c", _START, root, json.dumps(attempts)],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            check=False,
        )
    if ended.returncode:
        raise fault(None, ended.stderr.strip().rpartition("\n")[2] or "its self-check was ended")
    succeeded, missing = json.loads(ended.stdout)
    return succeeded, missing
