"""What runs on a Dask worker: model calls and tests. It keeps no record, and uses its own API key."""

# mypy: allow-untyped-calls

import os
import threading
from contextlib import ExitStack
from dataclasses import dataclass
from functools import cache
from importlib import metadata
from typing import Any

from epic.core.calls import Model, Reply, Request
from epic.core.errors import CallFailed, InputError
from epic.core.task import Suite
from epic.core.verdict import Outcome
from epic.models.factory import open_model
from epic.models.spec import ModelSpec
from epic.sandbox.functions import Sandbox

_opening = threading.Lock()


@dataclass(frozen=True)
class ModelName:
    spec: ModelSpec
    """Its address is free of credentials."""
    identity: str
    release: str


def release() -> str:
    return metadata.version("epic-prompts")


def check(name: ModelName) -> None:
    with _opening:
        _model(name)


def complete(name: ModelName, request: Request, ticket: str) -> tuple[Reply, dict[str, str], int]:
    """The reply, and what the model has learnt: its adaptations, and its bound for this prompt."""
    from distributed import Event

    with _opening:
        model = _model(name)
    # Dask runs a lost worker's tasks again, but the budget has reserved for only one call.
    used = Event(ticket)
    if used.is_set():
        raise CallFailed("A Dask worker was lost during a call", billed=True)
    used.set()
    return model.complete(request), model.adaptations, model.bound(request)


def run_tests(program: str, suite: Suite, *options: Any, **named: Any) -> tuple[Outcome, ...]:
    with _opening:
        sandbox = _sandbox()
    return sandbox._run(program, suite, *options, **named)


@cache
def _sandbox() -> Sandbox:
    return Sandbox()


@cache
def _model(name: ModelName) -> Model:
    if release() != name.release:
        raise InputError(f"It has EPiC {release()}, and this machine has {name.release}. Install the same.")
    with ExitStack() as unless_fit:
        model = open_model(name.spec.model_copy(update={"base_url": _address(name.spec.base_url)}))
        unless_fit.callback(model.close)
        model.check()
        if model.identity != name.identity:
            raise InputError(f"Its model is {model.identity}, and this machine's is {name.identity}.")
        unless_fit.pop_all()
    return model


def _address(public: str | None) -> str | None:
    """The worker's OPENAI_BASE_URL, which may hold credentials, if it names the same server."""
    if public and (own := os.environ.get("OPENAI_BASE_URL")):
        from epic.models.endpoint.address import Address

        if Address(own).public == public:
            return own
    return public
