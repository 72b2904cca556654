"""The embedded model, as the gateway sees it."""

import os
import threading
from functools import cached_property
from pathlib import Path

import joblib

from epic.core.calls import Reply, Request, Usage
from epic.core.errors import InputError, Paused, TaskError
from epic.models.embedded import files
from epic.models.embedded.batcher import Batcher
from epic.models.embedded.chat import Chat
from epic.models.embedded.checkpoint import Checkpoint
from epic.models.embedded.network import MAX_CONTEXT, Network
from epic.models.embedded.sampling import Draft

_SMALL_PARAMETERS = 2_000_000_000
"""A model with fewer counts as small. The line lies between SmolLM2's largest size and SmolLM3."""


class EmbeddedModel:
    """The weights load with the first call, so a run that the cache can answer never loads them."""

    can_prefill = True
    in_process = True

    def __init__(self, source: str) -> None:
        self.name = f"local:{source}"
        self.adaptations: dict[str, str] = {}
        self._source = source
        self._threads = _threads()
        self._lock = threading.Lock()
        self._batcher: Batcher | None = None
        self._closed = False

    @cached_property
    def _path(self) -> Path:
        return files.locate(self._source)

    @cached_property
    def _checkpoint(self) -> Checkpoint:
        return files.read_checkpoint(self._path)

    @cached_property
    def _chat(self) -> Chat:
        return Chat(self._checkpoint.vocabulary)

    @cached_property
    def _graph(self) -> Path:
        return files.converted(self._path, self._checkpoint)

    @cached_property
    def identity(self) -> str:
        return f"local:{files.fingerprint(self._path)}"

    @property
    def is_small(self) -> bool:
        return self._checkpoint.parameters < _SMALL_PARAMETERS

    @property
    def context(self) -> int:
        return min(self._checkpoint.shape.context, MAX_CONTEXT)

    def check(self) -> None:
        _ = self._chat, self._graph

    def count(self, request: Request) -> int:
        return len(self._chat.encode(request))

    bound = count

    def complete(self, request: Request) -> Reply:
        prompt = tuple(self._chat.encode(request))
        if len(prompt) + request.max_tokens > self.context:
            raise TaskError(
                f"A prompt of {len(prompt)} tokens leaves no room in a context of {self.context}."
            )
        drafts = [Draft(self._chat, request, prompt, number) for number in range(request.n)]
        self._started().submit(drafts)
        samples = tuple(draft.result.result() for draft in drafts)
        return Reply(samples, Usage(len(prompt), sum(len(draft.output) for draft in drafts)))

    def close(self) -> None:
        with self._lock:
            self._closed = True
            if self._batcher:
                self._batcher.close()
            self._batcher = None

    def _started(self) -> Batcher:
        with self._lock:
            if self._closed:
                raise Paused("interrupted", "The model was stopped.")
            if not self._batcher:
                self._batcher = Batcher(Network(self._graph, self._checkpoint.shape, self._threads))
            return self._batcher


def _threads() -> int:
    value = os.environ.get("EPIC_THREADS")
    if not value:
        return int(joblib.cpu_count(only_physical_cores=True))
    if not value.isdecimal() or int(value) < 1:
        raise InputError(f"EPIC_THREADS must be a whole number above 0, not {value!r}.")
    return int(value)
