"""Runs one test with pytest itself, for the files that need fixtures or more of it than `runner` has."""

import asyncio
import inspect
import os
import tempfile
from pathlib import Path
from types import ModuleType
from typing import Any

import pytest

_OPTIONS = ["-x", "-c", os.devnull, "--noconftest", "--capture=sys", "--assert=plain", "--tb=no"]
_LEFT_OUT = ("cacheprovider", "faulthandler", "junitxml", "doctest", "pastebin", "stepwise")


class _Plugin:
    """Makes pytest collect from a namespace in place of a file, and keeps the first error."""

    def __init__(self, names: dict[str, Any]) -> None:
        self.module = ModuleType("tests")
        vars(self.module).update(names)
        self.errors: list[BaseException] = []

    def pytest_pycollect_makemodule(self, module_path: Path, parent: Any) -> Any:
        collector = pytest.Module.from_parent(parent, path=module_path)
        collector.obj = self.module
        return collector

    def pytest_pyfunc_call(self, pyfuncitem: Any) -> bool | None:
        if not inspect.iscoroutinefunction(test := pyfuncitem.obj):
            return None
        wanted = inspect.signature(test).parameters
        asyncio.run(test(**{name: value for name, value in pyfuncitem.funcargs.items() if name in wanted}))
        return True

    def pytest_exception_interact(self, call: Any) -> None:
        self.errors.append(call.excinfo.value)


def run_test(names: dict[str, Any], test: str, *_fixtures: object) -> None:
    """Raise what the test, which is `function` or `Class::method` among these names, first fails with."""
    os.environ["PYTEST_DISABLE_PLUGIN_AUTOLOAD"] = "1"
    folder = Path.home() / ".pytest"
    folder.mkdir(exist_ok=True)
    (file := folder / "tests.py").write_text("")
    # pytest holds every temporary file's name, which a failure may show, under this one fixed folder.
    places = [f"--rootdir={folder}", f"--confcutdir={folder}", f"--basetemp={tempfile.gettempdir()}/tmp"]
    plugin = _Plugin(names)
    status = pytest.main([f"{file}::{test}", *_OPTIONS, *places, *(f"-pno:{n}" for n in _LEFT_OUT)], [plugin])
    for error in plugin.errors[:1]:
        if isinstance(error, pytest.FixtureLookupError):
            raise LookupError(f"there is no fixture named {error.argname}")
        raise AssertionError(str(error)) if isinstance(error, pytest.fail.Exception) else error
    if status:
        raise RuntimeError(f"pytest ended with status {int(status)}")
