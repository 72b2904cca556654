"""Lets a tuning of a user's prompt go on from an earlier one, given as its folder or as its prompt.json."""

import json
import os
from collections.abc import Mapping
from contextlib import suppress
from typing import Any

from epic.core.errors import InputError
from epic.core.home import expanded
from epic.datasets.files import read_text
from epic.models.spec import ModelSpec
from epic.runs.ending import holds_run
from epic.store.run import RunStore
from epic.tune.labelled.saved import read_templates

_WINNER = "templates.toml"
_FILES = ("data", "validation_data", "test_data")
_OF_THE_METRIC = ("metric", "rubric", "judge")
_OF_THE_MODEL = (*ModelSpec.OPTIONS, "models", "rewriter")
_KEPT = ("label", "seed", "limit", "token_weight", "margin", "retrieve_examples")


def saved_prompt(source: str) -> str:
    """Return the templates.toml that a run's folder or an unedited prompt.json stands for, or else `source`.

    Only that file tells the learnt rules and examples from the owner's text.
    """
    path = expanded(source)
    if holds_run(path):
        if not (path / _WINNER).is_file():
            raise InputError(f"{path} has no {_WINNER}. If it is a tuning, `epic resume {path}` writes one.")
        return str(path / _WINNER)
    if path.name == "prompt.json":
        with suppress(InputError, ValueError, LookupError, TypeError):  # Then it is read as any other file.
            if _is_unedited(json.loads(read_text(path)), str(path.with_name(_WINNER))):
                return str(path.with_name(_WINNER))
    return source


def earlier_settings(source: str, given: Mapping[str, Any]) -> dict[str, Any]:
    """Return the settings that a tuning takes over, if `source` is the folder of an earlier one.

    They are its data, its metric and its model, but not its allowance or its budget.

    Raises:
        InputError: The folder holds another kind of run, or the data is gone and `given` has none.
    """
    folder = expanded(source)
    if not holds_run(folder) or given.get("test"):  # A project's own folder may hold a run too.
        return {}
    with RunStore.open(folder, read_only=True) as store:
        tunes, recorded = store.identity.get("tunes"), store.get("run", "settings") or {}
    if tunes != "prompt":
        advice = f" To go on from it, tune its bugs or tasks with --templates {folder / _WINNER}."
        known = advice if tunes in ("repair", "solve") else ""
        raise InputError(f"{folder} holds a run that did not tune a prompt on --data.{known}")
    files = [name for name in _FILES if recorded.get(name) and os.path.isfile(expanded(recorded[name]))]  # noqa: PTH113 (never raises)
    if "data" not in files and not given.get("data"):
        raise InputError(f"The rows that {folder} was tuned on are not where they were. Give --data FILE.")
    names = [*_KEPT, *files]
    names += [] if given.get("metric") else _OF_THE_METRIC
    names += [] if given.get("model") else _OF_THE_MODEL
    return {name: recorded[name] for name in names if recorded.get(name) not in (None, [])}


def _is_unedited(shipped: Mapping[str, Any], templates: str) -> bool:
    """Return whether a prompt.json is still what the run in its folder wrote from these templates."""
    turns = [{"role": one["role"], "content": one["content"]} for one in shipped["messages"]]
    summary = json.loads(read_text(expanded(templates).with_name("summary.json")))
    is_sent_alike = all(
        shipped["settings"].get(name) == one for name, one in summary["sent_settings"].items()
    )
    return is_sent_alike and turns == read_templates(templates).unfilled()
