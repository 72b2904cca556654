"""Finds methods, operators and fitness functions by name. Built-ins register just as plug-ins do."""

import inspect
import pkgutil
import sys
import traceback
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass, field, replace
from functools import cache, cached_property
from importlib import import_module, metadata
from pathlib import Path
from typing import Any, TypeVar

from epic.core.errors import EpicError, InputError, PluginError, unknown_name
from epic.core.notices import warn_once
from epic.core.seeds import digest

F = TypeVar("F", bound=Callable[..., Any])
_BUILT_INS = {
    "method": "epic.solve.methods",
    "search": "epic.tune.searches",
    "strategy": "epic.repair.strategies",
    "report_strategy": "epic.repair.issues.strategies",
    "mutator": "epic.operators.mutators",
    "crossover": "epic.operators.structure",
    "selection": "epic.operators.selection",
    "fitness": "epic.fitness",
    "metric": "epic.fitness.metrics",
}
"""Each kind of plug-in, and the module or package whose files register its built-ins."""


@dataclass(frozen=True, eq=False)
class Plugin:
    """A function, with the name that settings know it by."""

    kind: str
    name: str
    function: Callable[..., Any]
    uses: frozenset[str] | None = None
    """The settings that matter to it, of those that only some of its kind read. None stands for all."""
    defaults: Mapping[str, Any] = field(default_factory=dict)
    """The defaults that other settings have when it is chosen."""
    traits: Mapping[str, Any] = field(default_factory=dict)
    """What else a job wants to know of this kind of plug-in."""
    built_in: bool = False
    keywords: Mapping[str, Any] = field(default_factory=dict)

    def __call__(self, *arguments: Any) -> Any:
        try:
            return self.function(*arguments, **self.keywords)
        except (Exception, SystemExit) as error:
            if self.built_in or isinstance(error, EpicError):
                raise
            raise self.error(f"failed.\n{_traceback(error)}") from error

    def error(self, problem: str) -> PluginError:
        """Return the error for a fault of this plug-in. `problem` continues a sentence that names it."""
        return PluginError(f"The {_noun(self.kind)} {self.name} {problem}")

    def given(self, settings: Mapping[str, Any]) -> "Plugin":
        """Return the plug-in with each keyword-only parameter set to the setting of the same name."""
        return replace(self, keywords={name: settings[name] for name in self._keywords if name in settings})

    @cached_property
    def settings(self) -> frozenset[str]:
        """The settings that it may read: its keyword parameters, and what it `uses`."""
        used = self.uses
        if used is None and not self.takes_text:
            used = frozenset(name for one in built_ins(self.kind).values() for name in one.uses or ())
        return frozenset([*self._keywords, *(used or ())])

    @cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.function).parameters.values())

    @property
    def _keywords(self) -> list[str]:
        return [one.name for one in self._parameters if one.kind is one.KEYWORD_ONLY]

    @property
    def takes_text(self) -> bool:
        """Whether it is a mutator in the short form, `(text, rng) -> str`, which reads no other setting."""
        positional = (one for one in self._parameters if one.kind <= one.POSITIONAL_OR_KEYWORD)
        return self.kind == "mutator" and sum(one.default is one.empty for one in positional) <= 2

    @property
    def fingerprint(self) -> str:
        return f"{self.name} with source checksum {_checksum(self.function)}"


_registered: dict[str, dict[str, Plugin]] = {kind: {} for kind in _BUILT_INS}


def register(
    kind: str,
    name: str,
    *,
    uses: Iterable[str] | None = None,
    defaults: Mapping[str, Any] | None = None,
    **traits: Any,
) -> Callable[[F], F]:
    """A decorator that gives a function a name, by which a setting such as `mutator` can choose it.

    `uses` names the settings that it reads, so that a run can warn of the others. `defaults` replaces
    the defaults of other settings whenever it is chosen.
    """
    if kind not in _BUILT_INS:
        raise InputError(unknown_name(kind, _BUILT_INS, "kind of plug-in"))

    def add(function: F) -> F:
        built_in = str(getattr(function, "__module__", "")).startswith("epic.")
        if not built_in and name in built_ins(kind):
            raise InputError(f"{name!r} is a built-in {_noun(kind)}. Give yours another name.")
        used = None if uses is None else frozenset(uses)
        _registered[kind][name] = Plugin(kind, name, function, used, defaults or {}, traits, built_in)
        return function

    return add


def built_ins(kind: str) -> dict[str, Plugin]:
    """Return the built-in plug-ins of this kind, by name."""
    _import_built_ins(kind)
    return {name: one for name, one in sorted(_registered[kind].items()) if one.built_in}


def known_names(kind: str) -> list[str]:
    """Return the names of the built-in, registered and installed plug-ins of this kind."""
    return list(dict.fromkeys([*built_ins(kind), *_registered[kind], *_entry_points(kind)]))


def name_of(kind: str, value: object) -> object:
    """Return a function's `module:name`, by which a run can find it again, or any other value as it is."""
    if not callable(value):
        return value
    name = f"{getattr(value, '__module__', '')}:{getattr(value, '__qualname__', '<unnamed>')}"
    if "<" in name:
        raise InputError(
            f"A {_noun(kind)} must be defined at the top level of a module, or be named with "
            "epic.register, so that a resumed run can find it."
        )
    return name


def lookup(kind: str, name: str) -> Plugin:
    """Find a registered name, an entry point or a `module:name`. Raises InputError if there is none."""
    _import_built_ins(kind)
    if name in _registered[kind]:
        return _registered[kind][name]
    if ":" not in name and name not in _entry_points(kind):
        known = ", ".join(known_names(kind))
        raise InputError(f"There is no {_noun(kind)} {name!r}. Choose from {known}, or give MODULE:NAME.")
    plugin = Plugin(kind, name, _imported(kind, _entry_points(kind).get(name, name)))
    declared = next((one for one in _registered[kind].values() if one.function is plugin.function), plugin)
    return replace(declared, name=name, built_in=False)


@cache
def _import_built_ins(kind: str) -> None:
    home = import_module(_BUILT_INS[kind])
    for module in pkgutil.iter_modules(getattr(home, "__path__", [])):
        import_module(f"{home.__name__}.{module.name}")


@cache
def _entry_points(kind: str) -> dict[str, str]:
    return {one.name: one.value for one in metadata.entry_points(group=f"epic.{kind}")}


def _imported(kind: str, path: str) -> Callable[..., Any]:
    module_name, _, attribute = path.partition(":")
    missing = f"Cannot find the {_noun(kind)} {path}:"
    if not all(map(str.isidentifier, [*module_name.split("."), attribute])) or module_name.endswith(".py"):
        raise InputError(f"{missing} name the function shout of the file mine.py as mine:shout.")
    # At the end, so that a file in the working folder cannot replace a library.
    if (folder := str(Path.cwd())) not in sys.path:
        sys.path.append(folder)
    try:
        module = import_module(module_name)
    except (Exception, SystemExit) as error:
        if isinstance(error, ModuleNotFoundError) and f"{module_name}.".startswith(f"{error.name}."):
            raise InputError(f"{missing} no module {module_name} is installed or in {folder}.") from None
        raise PluginError(f"Importing the {_noun(kind)} {path} failed.\n{_traceback(error)}") from error
    if not callable(function := getattr(module, attribute, None)):
        place = getattr(module, "__file__", module_name)
        raise InputError(f"{missing} {place} has no function {attribute}.")
    found: Callable[..., Any] = function
    return found


@cache
def _checksum(function: Callable[..., Any]) -> str:
    """Return a checksum of the function's file. In a script, whose rest starts the run, of it alone."""
    module = inspect.getmodule(function)
    try:
        return digest(inspect.getsource(module if module and module.__name__ != "__main__" else function))[
            :12
        ]
    except (OSError, TypeError):
        warn_once("A plug-in's source cannot be read, so the run will not notice a change to it.")
        return "unknown"


def _traceback(error: BaseException) -> str:
    """The error's traceback, without the frames that led from here to the user's code."""
    report = traceback.TracebackException.from_exception(error)
    report.stack[:] = [
        one for one in report.stack if one.filename != __file__ and "importlib" not in one.filename
    ]
    return "".join(report.format()).rstrip()


def _noun(kind: str) -> str:
    return {"fitness": "fitness function"}.get(kind, kind.replace("_", " "))
