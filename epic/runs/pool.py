"""The models, the sandbox and the copies of projects that a run has open."""

import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, Protocol, Self, TypeVar

from epic.core.calls import Model
from epic.core.seeds import digest
from epic.models.factory import open_model
from epic.models.spec import ModelSpec
from epic.runs.settings import RunSettings
from epic.sandbox.client import interrupted
from epic.sandbox.functions import Sandbox

_MOST_KEPT = 16
_PRICES = {"price_input", "price_output", "price_cached_input"}


class _Closable(Protocol):
    def close(self) -> None: ...


T = TypeVar("T", bound=_Closable)


@dataclass
class _Entry:
    value: Any = None
    users: int = 0
    opening: threading.Lock = field(default_factory=threading.Lock)


class ResourcePool:
    """Opens each resource once, however many searches use it. Closing the pool ends their calls and tests."""

    def __init__(self, *, live: bool = True) -> None:
        self.live = live
        """False in a dry run, where a model need not be reachable."""
        self.open_sandbox: Callable[[], Sandbox] = Sandbox
        self.serve: Callable[[Model, ModelSpec], Model] = lambda model, _: model
        """A study replaces these two, to share verdicts and to use Dask's workers."""
        self.opened_models: list[Model] = []
        self._entries: dict[str, _Entry] = {}
        self._lock = threading.Lock()
        self._closed = False

    @property
    def sandbox(self) -> Sandbox:
        """Raises InputError if it would not confine programs, so that a search stops before it pays."""

        def checked() -> Sandbox:
            with ExitStack() as unless_sound:
                sandbox = unless_sound.enter_context(self.open_sandbox())
                if self.live:
                    sandbox.check()
                unless_sound.pop_all()
            return sandbox

        return self.shared("sandbox", checked)

    def model(self, spec: ModelSpec) -> Model:
        """Return the model for this spec. Unless this is a dry run, it is checked when it is first opened."""

        def checked() -> Model:
            with ExitStack() as unless_reachable:
                model = open_model(spec)
                unless_reachable.callback(model.close)
                if self.live:
                    model.check()
                model = self.serve(model, spec)
                self.opened_models.append(model)
                unless_reachable.pop_all()
            return model

        return self.shared(digest(spec.spec.model_dump(exclude=_PRICES)), checked)

    def models(self, settings: RunSettings) -> dict[str, Model]:
        """A job's models, by role."""
        return {role: self.model(spec) for role, spec in settings.roles().items()}

    def shared(self, key: str, open_it: Callable[[], T]) -> T:
        """Return the resource with this key, calling `open_it` on first use. It closes with the pool."""
        with self._lock:
            entry = self._entries.setdefault(key, _Entry())
            entry.users += 1
        with entry.opening:
            if entry.value is None:
                entry.value = open_it()
                if self._closed:
                    entry.value.close()
                    raise interrupted()
        value: T = entry.value
        return value

    @contextmanager
    def borrowed(self, key: str, open_it: Callable[[], T]) -> Iterator[T]:
        """As `shared`, but for one block. If the pool is crowded, the resource closes after its last user."""
        yield self.shared(key, open_it)
        with self._lock:
            self._entries[key].users -= 1
            if not self._entries[key].users and len(self._entries) > _MOST_KEPT:
                self._entries.pop(key).value.close()

    def close(self) -> None:
        """Close every resource, which ends the calls and tests in progress."""
        with ExitStack() as closing, self._lock:
            self._closed = True
            for entry in self._entries.values():
                if entry.value is not None:
                    closing.callback(entry.value.close)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *exception: object) -> None:
        self.close()
