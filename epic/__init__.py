"""EPiC evolves prompts so that a language model writes code for fewer tokens.

The names in `__all__` are the public API. Submodules are internal, and may change in any release.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from epic.core.errors import EpicError, InputError, Paused, PluginError

if TYPE_CHECKING:
    from epic.api import (
        evaluate,
        optimize,
        render_prompt,
        repair_bugs,
        resume,
        run_sweep,
        solve_tasks,
        tune_prompt,
        tune_table,
        tune_templates,
        write_report,
    )
    from epic.core.evaluation import Evaluation
    from epic.core.prompt import Prompt, Section
    from epic.core.registry import register
    from epic.engine.evolve import Evolved, evolve
    from epic.engine.individual import Individual
    from epic.operators.mutators import MutationContext
    from epic.solve.interface import Search
    from epic.tune.system.job import Optimized
    from epic.tune.system.parts import Choice
    from epic.tune.tuning import Tuning

__all__ = [
    "Choice",
    "EpicError",
    "Evaluation",
    "Evolved",
    "Individual",
    "InputError",
    "MutationContext",
    "Optimized",
    "Paused",
    "PluginError",
    "Prompt",
    "Search",
    "Section",
    "Tuning",
    "evaluate",
    "evolve",
    "optimize",
    "register",
    "render_prompt",
    "repair_bugs",
    "resume",
    "run_sweep",
    "solve_tasks",
    "tune_prompt",
    "tune_table",
    "tune_templates",
    "write_report",
]
_MODULES = {
    "Choice": "tune.system.parts",
    "Evaluation": "core.evaluation",
    "Evolved": "engine.evolve",
    "Individual": "engine.individual",
    "MutationContext": "operators.mutators",
    "Optimized": "tune.system.job",
    "Prompt": "core.prompt",
    "Search": "solve.interface",
    "Section": "core.prompt",
    "Tuning": "tune.tuning",
    "evolve": "engine.evolve",
    "register": "core.registry",
}
"""Where the names are that `epic.api` lacks. They load on first use, so commands start quickly."""


def __getattr__(name: str) -> Any:
    if name == "__version__":
        return import_module("importlib.metadata").version("epic-prompts")
    if name not in __all__:
        raise AttributeError(f"module 'epic' has no attribute {name!r}")
    return getattr(import_module(f"epic.{_MODULES.get(name, 'api')}"), name)
