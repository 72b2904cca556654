"""Modules whose text becomes part of a suite. They run in the sandbox, and import nothing of EPiC."""

import functools
from pathlib import Path


@functools.cache
def loader(module: str) -> str:
    """A line of set-up that loads a module of this folder as the dictionary `_MODULE`.

    It gets a namespace of its own, since the program under test may rebind names such as `sum`.
    """
    source = Path(__file__).with_name(f"{module}.py").read_text(encoding="utf-8")
    return f"exec({source!r}, _{module} := {{}})\n"
