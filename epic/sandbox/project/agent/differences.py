"""Has CrossHair look for inputs on which two versions of a function behave differently."""

from __future__ import annotations

import json
import linecache
import re
import sys
from functools import reduce
from importlib import import_module
from itertools import islice
from types import ModuleType
from typing import Any

_MOST_INPUTS = 3


def main(job: dict[str, Any], packages: str) -> None:
    """Prints one line of JSON."""
    sys.path.append(packages)
    try:
        import_module("crosshair.core_and_libs")
    except Exception as error:
        return _answer([], f"CrossHair does not load ({error}). Install crosshair-tool where the tests run.")
    try:
        return _answer(*_explore(job))
    except Exception as error:
        return _answer([], f"{type(error).__name__}: {error}"[:300])


def _answer(inputs: list[str], problem: str) -> None:
    print("\n" + json.dumps({"inputs": inputs, "problem": problem}))


def _explore(job: dict[str, Any]) -> tuple[list[str], str]:
    from crosshair.diff_behavior import diff_behavior
    from crosshair.fnutil import FunctionInfo
    from crosshair.options import DEFAULT_OPTIONS

    *owners, name = job["name"].split(".")
    holders: list[Any] = [reduce(getattr, owners, _module(job["path"], *v)) for v in job["versions"].items()]
    # Both versions of a method get the same kind of `self`.
    one, other = (FunctionInfo(holders[0], name, vars(holder)[name]) for holder in holders)
    seconds = job["seconds"]
    options = DEFAULT_OPTIONS.overlay(
        per_condition_timeout=seconds, per_path_timeout=seconds / 5, max_uninteresting_iterations=100
    )
    found = diff_behavior(one, other, options)
    if isinstance(found, str):
        return [], found
    lines = filter(None, (_described(job, difference) for difference in found))
    return list(islice(lines, _MOST_INPUTS)), ""


def _described(job: dict[str, Any], difference: Any) -> str:
    """Empty if the results differ only in which copy of the module made their objects."""
    one, other = difference.result1, difference.result2
    changed = sorted(one.get_differing_arg_mutations(other))
    results = [re.sub(r" at 0x[0-9a-f]+", "", result.describe(changed)) for result in (one, other)]
    if results[0] == results[1]:
        return ""
    call = f"{job['name']}({', '.join(f'{name}={value}' for name, value in difference.args.items())})"
    first, second = job["versions"]
    return f"{call}: {first} {results[0]}; {second} {results[1]}"[:600]


def _module(path: str, label: str, text: str) -> ModuleType:
    dotted = re.sub(r"^src/|(/__init__)?\.py$", "", path).replace("/", ".")
    original, filename = import_module(dotted), f"<{label}>"
    module = ModuleType(dotted)
    module.__package__, module.__file__ = original.__package__, original.__file__
    linecache.cache[filename] = (len(text), None, text.splitlines(keepends=True), filename)
    exec(compile(text, filename, "exec", dont_inherit=True), vars(module))
    return module
