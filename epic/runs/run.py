"""An open run: its store, and its way to a model."""

import platform
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any, TypeVar

from epic.core.calls import Model
from epic.core.errors import InputError, Paused
from epic.core.seeds import digest
from epic.models.budget import Budget
from epic.models.factory import open_model
from epic.models.gateway import Gateway
from epic.runs.settings import RunSettings
from epic.runs.workers import work_through
from epic.store.cache import ReplyCache
from epic.store.run import RunStore

T = TypeVar("T")
SUMMARY_FORMAT = 1
_PACKAGES = ("epic-prompts", "deap", "gensim", "nltk", "openai", "tiktoken", "onnxruntime", "numpy")


class Run:
    """With no model, it can only tell what was recorded."""

    def __init__(self, store: RunStore, model: Model | None = None, gateway: Gateway | None = None) -> None:
        self.store = store
        self.gateway = gateway or Gateway(None, store.ledger, None, Budget())
        self._model = model
        self._earlier_seconds = store.get("run", "seconds") or 0.0
        self._start = time.monotonic()

    def work_through(
        self, items: Iterable[T], work: Callable[[T], None], workers: int, abort: Callable[[], None]
    ) -> Paused | None:
        def work_and_note(item: T) -> None:
            try:
                work(item)
            finally:
                self._note_progress()

        def abort_all() -> None:
            abort()
            if self._model:
                self._model.close()

        return work_through(items, work_and_note, workers, wind_down=self.gateway.stop, abort=abort_all)

    def summary(self, pause: Paused | None) -> dict[str, Any]:
        """The fields that every job's summary.json has."""
        return {
            "format": SUMMARY_FORMAT,
            "job": self.store.identity["job"],
            "stop_reason": pause.reason if pause else "done",
            **asdict(self.gateway.totals()),
            "seconds": round(self.store.get("run", "seconds") or 0.0, 1),
            "adaptations": self.store.get("run", "adaptations") or {},
            "versions": self.store.get("run", "versions"),
        }

    def _note_progress(self) -> None:
        if self._model is None:
            return
        self.store.put("run", "seconds", self._earlier_seconds + time.monotonic() - self._start)
        if adaptations := self._model.adaptations:
            self.store.put("run", "adaptations", (self.store.get("run", "adaptations") or {}) | adaptations)


@contextmanager
def checked_model(settings: RunSettings) -> Iterator[Model]:
    with closing(open_model(settings.model, settings.base_url, settings.context)) as model:
        model.check()
        yield model


@contextmanager
def live_run(store: RunStore, model: Model, settings: RunSettings) -> Iterator[Run]:
    budget = settings.budget()
    # The endpoint's own spelling of its address is free of credentials, and covers OPENAI_BASE_URL.
    store.put("run", "settings", settings.model_dump() | {"base_url": getattr(model, "base_url", None)})
    store.memo("run", "versions", _versions)
    with ExitStack() as stack:
        cache = stack.enter_context(closing(ReplyCache())) if settings.cache else None
        yield Run(store, model, Gateway(model, store.ledger, cache, budget))


def default_folder(name: str, identity: Mapping[str, Any]) -> Path:
    """The same for the same run, so that giving a command again continues it."""
    return Path("runs", re.sub(r"[^\w+-]", "-", f"{name}-{digest(identity)[:6]}"))


def require_same(store: RunStore, resources: Mapping[str, Any]) -> None:
    for name, now in resources.items():
        if (was := store.identity[name]) != now:
            raise InputError(f"The run was made with {name} {was}, and cannot go on with {now}.")


def _versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: metadata.version(name) for name in _PACKAGES}}
