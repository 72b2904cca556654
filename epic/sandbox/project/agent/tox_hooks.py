"""The tox plugin that passes the agent on to the commands, as tox clears their variables."""

from __future__ import annotations

import os
from pathlib import Path
from typing import Any

from tox.plugin import impl  # type: ignore[import-not-found]


@impl  # type: ignore[untyped-decorator]
def tox_before_run_commands(tox_env: Any) -> None:
    passed = {name: value for name, value in os.environ.items() if name.startswith("EPIC_")}
    paths = [str(Path(__file__).parents[1]), tox_env.environment_variables.get("PYTHONPATH")]
    passed.update({"HOME": os.environ["HOME"], "PYTHONPATH": os.pathsep.join(filter(None, paths))})
    tox_env.conf["set_env"].update(passed)
