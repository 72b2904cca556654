"""Private copies of what a program could patch to make tests pass, taken before any program runs.

A module that runs beside the program makes `BUILTINS` its `__builtins__` before it defines its functions.
"""

import builtins
import math
from types import ModuleType
from typing import Any

BUILTINS: dict[str, Any] = dict(vars(builtins))

_math = ModuleType("math")
vars(_math).update(vars(math))


def _import(name: str, *arguments: Any, **options: Any) -> Any:
    return _math if name == "math" else BUILTINS["__import__"](name, *arguments, **options)


def namespace_for_tests(program: dict[str, Any]) -> dict[str, Any]:
    """The program's names, apart from those that would hide a built-in from the tests."""
    names = {name: value for name, value in program.items() if name not in BUILTINS}
    if "math" in names:
        names["math"] = _math
    return names | {"__name__": "tests", "__builtins__": BUILTINS | {"__import__": _import}}
