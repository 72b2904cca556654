"""Settings that come from a file: a `--config`, or a study."""

import os
from pathlib import Path
from typing import Any

_FILES = ("templates", "tests", "issue", "script", "vectors")


def with_files_beside(settings: dict[str, Any], folder: Path) -> dict[str, Any]:
    """A file in the settings' own folder comes before one in the current folder."""

    def found(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(found, value))
        beside = isinstance(value, str) and "." in value and os.path.isfile(folder / value)  # noqa: PTH113
        return str(folder / value) if beside else value

    return {name: found(value) if name in _FILES else value for name, value in settings.items()}
