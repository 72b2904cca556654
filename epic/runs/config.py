"""Settings that come from a file: a `--config`, or a study."""

import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from epic.core.settings import Settings


def with_files_beside(
    values: dict[str, Any], folder: Path, kinds: Sequence[type[Settings]]
) -> dict[str, Any]:
    """Resolve the file names among a config file's or a study's settings.

    Args:
        values: The settings, by name.
        folder: The folder of the file that they came from.
        kinds: The classes that declare which settings may name a file.

    Returns:
        The values, with the path in `folder` for each file that is there. Other names stay as they are.
    """

    def found(value: Any) -> Any:
        if isinstance(value, list):
            return list(map(found, value))
        beside = isinstance(value, str) and "." in value and os.path.isfile(folder / value)  # noqa: PTH113
        return str(folder / value) if beside else value

    files = {name for kind in kinds for name, declared in kind.OPTIONS.items() if declared.file}
    return {name: found(value) if name in files else value for name, value in values.items()}
