"""A fork server: an interpreter, held before its main program, that has imported all but the project."""

from __future__ import annotations

import contextlib
import gc
import json
import os
import sys
from importlib import import_module
from pathlib import Path
from typing import Any

from . import places

_deferred: list[tuple[int, list[str]]] = []


def serve(channel: int) -> None:
    """Returns only in a child, unless the command is pytest: that first reads its options and plugins."""
    wanted = json.loads(Path(os.environ.pop("EPIC_PRELOAD")).read_bytes())
    _preload(wanted["libraries"])
    program = [Path(word).name for word in getattr(sys, "orig_argv", [])[1:3]]
    if "_pytest.config" in sys.modules and (program[:1] == ["pytest"] or program == ["-m", "pytest"]):
        _deferred.append((channel, wanted["project"]))
    else:
        _fork_for_ever(channel, wanted["project"])


def serve_deferred() -> bool:
    """Whether there was something to serve. If so, this is a child."""
    if not _deferred:
        return False
    _fork_for_ever(*_deferred.pop())
    return True


def _fork_for_ever(channel: int, project: list[str]) -> None:
    """Fork for each byte that arrives, and answer with the signal that ended the child, or 0."""
    held = places.loaded_modules()
    if any(name in held for name in project) or any(map(places.relative, held.values())):
        os._exit(1)  # A library imports the project, and would hide every patch.
    gc.collect()
    gc.freeze()
    while os.read(channel, 1):
        pid = os.fork()
        if pid == 0:
            os.close(channel)
            for folder in [folder for folder in sys.path_importer_cache if folder.startswith(places.COPY)]:
                del sys.path_importer_cache[folder]
            return
        os.write(channel, bytes([os.waitpid(pid, 0)[1] & 0x7F]))
    os._exit(0)


def _preload(names: list[str]) -> None:
    for name in [f"{__package__}.recorder", f"{__package__}.unittest_hooks", *names]:
        with contextlib.suppress(Exception, SystemExit):
            import_module(name)
    if "_pytest.assertion.rewrite" in sys.modules:
        with contextlib.suppress(AttributeError):
            _prepare_pytest()


def _prepare_pytest() -> None:
    # pytest warns of plugins that are already imported, and a project may turn warnings into errors.
    hook = sys.modules["_pytest.assertion.rewrite"].AssertionRewritingHook
    hook._warn_already_imported = lambda *_: None
    # It also reads every installed package's metadata, twice, to find them.
    metadata: Any = import_module("importlib.metadata")
    usual = metadata.distributions
    plugins = [each for each in usual() if any(point.group == "pytest11" for point in each.entry_points)]
    for each in plugins:
        known = {name: getattr(each, name) for name in ("files", "entry_points", "metadata")}
        each.__class__ = type("Read", (type(each),), known)

    def distributions(**filters: Any) -> Any:
        client = sys._getframe(1).f_globals.get("__name__", "")
        return plugins if client.startswith(("_pytest.", "pluggy.")) and not filters else usual(**filters)

    metadata.distributions = distributions
