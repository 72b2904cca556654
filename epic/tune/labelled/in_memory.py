"""Lets Python callers give a prompt, rows and a metric as values, where the command takes files and names."""

import json
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory
from types import CodeType
from typing import Any

from epic.core.errors import InputError
from epic.core.home import expanded
from epic.core.registry import register
from epic.core.seeds import digest
from epic.datasets.fields import as_json

_TABLES = ("data", "validation_data", "test_data")


@contextmanager
def as_files(prompt: Any, settings: Mapping[str, Any]) -> Iterator[tuple[str, dict[str, Any]]]:
    """Yield the prompt's path and the settings, with each value that is in memory written to a file.

    The files are temporary, since a run records all that it has read.
    """
    with TemporaryDirectory(prefix="epic-") as folder:

        def written(name: str, value: Any) -> str:
            path = Path(folder, name)
            try:
                path.write_text(json.dumps(value, default=as_json))
            except (TypeError, ValueError) as error:
                raise InputError(f"{path.stem} cannot be written as JSON: {error}.") from None
            return str(path)

        changed = dict(settings)
        for name in _TABLES:
            if changed.get(name) is not None and not isinstance(changed[name], str | os.PathLike):
                changed[name] = written(f"{name}.json", _rows(changed[name], name))
        if callable(changed.get("metric")):
            changed["metric"] = _named(changed["metric"])
        try:
            yield os.fspath(prompt) if _is_path(prompt) else written("prompt.json", prompt), changed
        except InputError as error:  # "/tmp/x/data.json, line 1, record 3" is "data, record 3" to the caller.
            message = str(error).replace(f"{folder}{os.sep}", "").replace(".json, line 1, ", ", ")
            raise InputError(message) from None


def _is_path(prompt: Any) -> bool:
    """A string is a prompt's text if it has a space or a brace, and no file has that name."""
    if not isinstance(prompt, str):
        return isinstance(prompt, os.PathLike)
    looks_like_a_file = "{" not in prompt and (
        len(prompt.split()) == 1 or prompt.lower().endswith((".txt", ".md", ".json", ".toml"))
    )
    return looks_like_a_file or os.path.isfile(expanded(prompt))  # noqa: PTH113 (never raises)


def _rows(table: Any, name: str) -> Any:
    if hasattr(table, "to_dict") and hasattr(table, "columns"):  # A pandas DataFrame.
        return table.to_dict("records")
    if isinstance(table, Mapping):  # A list for each column.
        return table
    rows = list(table) if isinstance(table, Iterable) else [table]
    for row in rows:
        if not isinstance(row, Mapping):
            raise InputError(
                f"{name} must be a file's path, or rows that are dicts, not {type(row).__name__}."
            )
    return rows


def _named(metric: Callable[..., Any]) -> Any:
    """A lambda or a closure cannot be imported, so it is registered under a name that its code decides.

    The same call then continues its run, and a changed metric is not given the old one's scores.
    """
    module = sys.modules.get(getattr(metric, "__module__", ""))
    if getattr(module, getattr(metric, "__qualname__", ""), None) is metric:
        return metric
    code = getattr(metric, "__code__", None)
    captured = [cell.cell_contents for cell in getattr(metric, "__closure__", None) or ()]
    captured += [*getattr(metric, "args", ()), *getattr(metric, "keywords", {}).values()]
    constants = [one for one in captured if isinstance(one, str | int | float)]
    title = getattr(getattr(metric, "func", metric), "__name__", type(metric).__name__).strip("<>")
    name = f"{title}-{digest(_shape(code), constants)[:8]}"
    register("metric", name)(metric)
    return name


def _shape(code: CodeType | None) -> list[Any]:
    if code is None:
        return []
    inner = [_shape(one) for one in code.co_consts if isinstance(one, CodeType)]
    constants = [one for one in code.co_consts if isinstance(one, str | int | float)]
    return [code.co_code.hex(), code.co_names, constants, inner]
