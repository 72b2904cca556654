"""An open run: its store, and the gateways through which it calls models."""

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
from epic.models.gateway import Gateway
from epic.models.reasoning import ThinkingLimits
from epic.runs.ending import SUMMARY_FORMAT
from epic.runs.settings import MAIN, RunSettings
from epic.runs.workers import work_through
from epic.store.cache import ReplyCache
from epic.store.run import RunStore

T = TypeVar("T")
_PLUGIN = " plug-in"
_PACKAGES = ("epic-prompts", "deap", "gensim", "nltk", "openai", "tiktoken", "onnxruntime", "numpy")


class Run:
    """An open run. Without models, its gateways answer from the record alone, as a replay needs."""

    def __init__(
        self,
        store: RunStore,
        models: Mapping[str, Model] | None = None,
        gateways: Mapping[str, Gateway] | None = None,
    ) -> None:
        """`models` and `gateways` are keyed by role, such as the main model or the rewriter."""
        self.store, self._is_live = store, models is not None
        self._models, self._gateways = models or {}, gateways or {}
        self.gateway = self._gateways.get(MAIN) or _replaying(store)
        self._earlier_seconds = store.get("run", "seconds") or 0.0
        self._start = time.monotonic()

    def gateway_for(self, role: str) -> Gateway:
        """Return the gateway to the model in this role."""
        if role == MAIN:
            return self.gateway
        facts = self.store.within(role).ledger
        return self._gateways.get(role) or self.gateway.to_model(None, facts, Budget())

    def work_through(
        self,
        items: Iterable[T],
        work: Callable[[T], None],
        workers: int,
        abort: Callable[[], None] = lambda: None,
    ) -> Paused | None:
        """Call `work` on each item in `workers` threads, and record the time taken.

        `abort` is called on Ctrl-C, to end the calls in progress. Returns the pause that stopped the work, if
        any.
        """

        def work_and_note(item: T) -> None:
            with self.timed():
                work(item)

        return work_through(items, work_and_note, workers, wind_down=self.gateway.stop, abort=abort)

    @contextmanager
    def timed(self) -> Iterator[None]:
        """After the block, record the time taken so far and what the servers refused."""
        try:
            yield
        finally:
            self._note_progress()

    def summary(self, pause: Paused | None) -> dict[str, Any]:
        """The fields that every job's summary.json has."""
        plugins = {
            key.removesuffix(_PLUGIN): one
            for key, one in self.store.identity.items()
            if key.endswith(_PLUGIN)
        }
        return {
            "format": SUMMARY_FORMAT,
            "job": self.store.identity["job"],
            "stop_reason": pause.reason if pause else "done",
            **asdict(self.gateway.totals()),
            "seconds": round(self.store.get("run", "seconds") or 0.0, 1),
            "adaptations": self.store.get("run", "adaptations") or {},
            "versions": self.store.get("run", "versions"),
            "search_versions": self.store.search_versions,
            "settings": self.store.shown_settings(),
            **({"plugins": plugins} if plugins else {}),
        }

    def _note_progress(self) -> None:
        if not self._is_live:
            return
        self.store.put("run", "seconds", self._earlier_seconds + time.monotonic() - self._start)
        adaptations = {
            name if role == MAIN else f"{name} ({model.name})": instead
            for role, model in self._models.items()
            for name, instead in model.adaptations.items()
        }
        if adaptations:
            self.store.put("run", "adaptations", (self.store.get("run", "adaptations") or {}) | adaptations)


def _replaying(store: RunStore) -> Gateway:
    return Gateway(
        None, store.ledger, None, Budget(), limits=ThinkingLimits.of(store.get("run", "settings") or {})
    )


def public_settings(settings: RunSettings, models: Mapping[str, Model]) -> dict[str, Any]:
    """Return the settings as a run records them, with no credentials in the endpoint's address."""
    served = (models[role] for role, one in settings.roles().items() if one.base_url == settings.base_url)
    address = next(filter(None, (getattr(model, "base_url", None) for model in served)), None)
    return settings.model_dump() | {"base_url": address}


@contextmanager
def live_run(store: RunStore, settings: RunSettings, models: Mapping[str, Model]) -> Iterator[Run]:
    """Record the settings, and yield a run that calls `models`, by role, under one budget and one cache."""
    budgets = settings.budgets()
    store.put("run", "settings", public_settings(settings, models))
    store.memo("run", "versions", _versions)
    with ExitStack() as stack:
        cache = stack.enter_context(closing(ReplyCache())) if settings.cache and models else None
        limits = ThinkingLimits.of(dict(settings))
        gateways = {MAIN: Gateway(models.get(MAIN), store.ledger, cache, budgets[MAIN], limits=limits)}
        for role in models.keys() - {MAIN}:
            gateways[role] = gateways[MAIN].to_model(models[role], store.within(role).ledger, budgets[role])
        yield Run(store, models, gateways)


def default_folder(name: str, identity: Mapping[str, Any]) -> Path:
    """Return a folder under runs/ that depends on the identity, so that the same command finds it again."""
    return Path("runs", re.sub(r"[^\w+-]", "-", f"{name}-{digest(identity)[:6]}"))


def plugin_fingerprints(settings: RunSettings) -> dict[str, str]:
    """The name and source checksum of each plug-in of the user's."""
    return {name + _PLUGIN: one.fingerprint for name, one in settings.plugins().items() if not one.built_in}


def require_same(recorded: Mapping[str, Any], fingerprints: Mapping[str, Any]) -> None:
    """Raise InputError if one of the `fingerprints` differs from its `recorded` value."""
    for name, now in fingerprints.items():
        was = recorded.get(name)
        if was != now:
            raise InputError(f"The run was made with {name} {was}, and cannot go on with {now}.")


def _versions() -> dict[str, str]:
    return {"python": platform.python_version(), **{name: metadata.version(name) for name in _PACKAGES}}
