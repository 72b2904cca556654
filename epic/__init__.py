"""EPiC evolves prompts so that a language model writes code for fewer tokens.

The names in `__all__` are the public API. Submodules are internal, and may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from epic.core.errors import EpicError, InputError, Paused

if TYPE_CHECKING:
    from epic.api import repair_bugs, resume, run_sweep, solve_tasks, tune_templates, write_report
    from epic.engine.evolve import Evolved, evolve

__all__ = [
    "EpicError",
    "Evolved",
    "InputError",
    "Paused",
    "evolve",
    "repair_bugs",
    "resume",
    "run_sweep",
    "solve_tasks",
    "tune_templates",
    "write_report",
]


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("epic-prompts")
    if name not in __all__:
        raise AttributeError(f"module 'epic' has no attribute {name!r}")
    return getattr(import_module("epic.engine.evolve" if name in ("evolve", "Evolved") else "epic.api"), name)
