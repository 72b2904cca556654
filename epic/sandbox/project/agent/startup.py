"""What `sitecustomize` does in every Python process that the test command starts."""

from __future__ import annotations

import os
import sys
from importlib.machinery import PathFinder
from importlib.util import module_from_spec

from . import places


def start() -> None:
    places.redirect_imports()
    _run_hidden_sitecustomize()
    if "EPIC_SERVER" in os.environ:
        from .server import serve

        serve(int(os.environ.pop("EPIC_SERVER")))
    if "EPIC_PLAN" in os.environ:
        from . import recorder, unittest_hooks

        recorder.prepare()
        unittest_hooks.install()
        plugins = [os.environ.get("PYTEST_PLUGINS", ""), recorder.PLUGIN]
        os.environ["PYTEST_PLUGINS"] = ",".join(dict.fromkeys(filter(None, plugins)))
    elif "EPIC_TRACE" in os.environ:
        from . import recorder

        recorder.trace_subprocess()


def _run_hidden_sitecustomize() -> None:
    """The environment may have one of its own, which ours hides."""
    ours = __file__.rsplit(os.sep, 2)[0]
    spec = PathFinder.find_spec("sitecustomize", [entry for entry in sys.path if entry != ours])
    if spec and spec.loader:
        spec.loader.exec_module(module_from_spec(spec))
