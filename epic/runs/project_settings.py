"""A project's own settings, under [tool.epic] in its pyproject.toml.

The project may be a stranger's, so its file gets less trust than a flag or a --config.
"""

import os
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

from epic.core.errors import InputError, unknown_name
from epic.core.home import expanded
from epic.core.notices import warn_once
from epic.core.registry import built_ins
from epic.core.settings import Settings, flag
from epic.datasets.files import read_toml
from epic.models.spec import is_embedded
from epic.runs.invocation import Invocation
from epic.runs.job import job_named

_COMMANDS = ("solve", "repair", "tune")
_OF_THE_TESTS = ("test", "test_timeout")
"""These hold for every command that runs the project's tests, wherever the file gives them."""
_BUDGETS = ("budget_usd", "budget_tokens")
"""These hold for every run of their command, whatever it works on."""


def with_project_settings(
    invocation: Invocation, command: str, kinds: Sequence[type[Settings]]
) -> Invocation:
    """Add the settings of the source's folder, or else of the working folder. Given values win."""
    source = expanded(invocation.source)
    is_project = os.path.isfile(source / "pyproject.toml")  # noqa: PTH113 (never raises)
    path = (source if is_project else Path()) / "pyproject.toml"
    if command == "sweep" or not path.is_file() or b"epic" not in path.read_bytes():
        return invocation
    written = read_toml(path).get("tool", {}).get("epic")
    if written is None:  # Checking a table imports every job, which takes a while.
        return invocation
    table = _checked_table(written, path)
    found = {name: value for name, value in table.items() if name not in _COMMANDS}
    if is_project:
        found |= {name: value for name, value in table.get("repair", {}).items() if name in _OF_THE_TESTS}
    else:
        found = {name: value for name, value in found.items() if name not in _OF_THE_TESTS}
    own = table.get(command, {})
    found |= {name: own[name] for name in own if is_project or command == "solve" or name in _BUDGETS}
    offered = {name: one for kind in reversed(kinds) for name, one in kind.OPTIONS.items()}
    values = {
        name: value for name, value in found.items() if name in offered.keys() - invocation.values.keys()
    }
    for name, value in values.items():
        _require_harmless(name, value, kinds, path)
        if offered[name].file and isinstance(value, str) and ("." in value or "/" in value):
            values[name] = _inside(path, name, value)
    values = _keeping_the_key(values, invocation.values, path)
    origins = dict.fromkeys(values, str(path)) | dict(invocation.origins)
    return replace(invocation, values=values | dict(invocation.values), origins=origins)


def _checked_table(table: Any, path: Path) -> dict[str, Any]:
    known = {name: [n for kind in job_named(name).SETTINGS for n in kind.OPTIONS] for name in _COMMANDS}

    def check(own: Any, title: str, names: Sequence[str]) -> None:
        if not isinstance(own, dict):
            raise InputError(f"{path}: write [{title}] as a table.")
        for name in own.keys() - set(names):
            raise InputError(f"{path}, [{title}]: {unknown_name(name, names)}")

    check(table, "tool.epic", [*_COMMANDS, *(name for names in known.values() for name in names)])
    for command in table.keys() & known.keys():
        check(table[command], f"tool.epic.{command}", known[command])
    return dict(table)


def _require_harmless(name: str, value: Any, kinds: Sequence[type[Settings]], path: Path) -> None:
    declared = [kind.OPTIONS[name] for kind in kinds if name in kind.OPTIONS]
    if name == "models" and isinstance(value, list) and any("api_key_env" in str(one) for one in value):
        raise InputError(f"{path} may not name a key's variable. Give [[models]] in a --config file.")
    if value and any(one.grant for one in declared):
        raise InputError(f"{path} may not set {name}. If you trust the project, give {flag(name)} yourself.")
    plugins = [known for one in declared if one.plugin for known in built_ins(one.plugin)]
    if plugins and value not in plugins:
        raise InputError(
            f"{path} may not name the plug-in {value}, which would run outside the sandbox. "
            f"If you trust the project, give {flag(name)} yourself."
        )


def _inside(path: Path, name: str, value: str) -> str:
    """A file may end up in a prompt, so it must be the project's own."""
    if not (file := (path.parent / value).resolve()).is_relative_to(path.parent.resolve()):
        raise InputError(f"{path}: {name} names a file outside the project. Give {flag(name)} yourself.")
    return str(file)


def _keeping_the_key(values: dict[str, Any], given: Mapping[str, Any], path: Path) -> dict[str, Any]:
    """No key goes to an address that only the project names."""
    if "base_url" not in values:
        return values
    if is_embedded(str(given.get("model", ""))):
        return {name: value for name, value in values.items() if name != "base_url"}
    from epic.models.endpoint.address import shares_key  # Importing the client takes most of a second.

    if "api_key_env" in given or shares_key(str(values["base_url"]), None, own_variable=False):
        return values
    if os.environ.get("OPENAI_API_KEY"):
        warn_once(
            f"{path} names its own endpoint, so your key is not sent. "
            "If you trust that address, add --api-key-env OPENAI_API_KEY."
        )
    return values | {"api_key_env": ""}
