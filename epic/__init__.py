"""EPiC evolves prompts so that a language model writes code for fewer tokens.

The names in `__all__` are the public API. Submodules are internal, and may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from epic.core.errors import EpicError, InputError, Paused

if TYPE_CHECKING:
    from epic.api import repair_bugs, resume, solve_tasks, tune_templates
    from epic.engine.evolve import Evolved, evolve

__all__ = [
    "EpicError",
    "Evolved",
    "InputError",
    "Paused",
    "evolve",
    "repair_bugs",
    "resume",
    "solve_tasks",
    "tune_templates",
]
_HOMES = {
    "Evolved": "engine.evolve",
    "evolve": "engine.evolve",
    "repair_bugs": "api",
    "resume": "api",
    "solve_tasks": "api",
    "tune_templates": "api",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'epic' has no attribute {name!r}")
    return getattr(import_module(f"epic.{_HOMES[name]}"), name)
