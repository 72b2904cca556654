"""What a server tells of its models without spending a token."""

import difflib
from contextlib import suppress
from dataclasses import dataclass
from datetime import date
from typing import Any
from urllib.parse import quote

from epic.core.errors import InputError
from epic.models.endpoint.address import Address
from epic.models.endpoint.faults import key_message, read_fault
from epic.models.endpoint.replies import member, number
from epic.models.endpoint.wire import Response, Wire

LLAMA_CPP, OLLAMA = "llamacpp", "library"
"""The owners that these servers name in their lists."""
_WAIT_SECONDS = 10.0
_CONTEXT_FIELDS = ("max_model_len", "context_length", "context_window", "max_context_length")


@dataclass(frozen=True, slots=True)
class Listing:
    """What the server's list says of one model."""

    context: int | None = None
    owner: str = ""
    """`owned_by`, where self-hosted servers put their own name."""
    shutdown: date | None = None
    """The day on which the provider will stop serving the model, if it has announced one."""
    drops_temperature: bool = False
    """OpenRouter lists the parameters that a model takes, and silently drops the others."""
    weights: str = ""
    """What is really loaded, where the model's name does not decide it."""


class Catalogue:
    def __init__(self, wire: Wire, address: Address, timeout: float | None) -> None:
        self._wire, self._wait = wire, min(timeout or _WAIT_SECONDS, _WAIT_SECONDS)
        self._address = address
        self._above = address.root.removesuffix("/v1")

    def look_up(self, name: str) -> Listing:
        """Raise InputError for a wrong address, key or name. A server with no list gives an empty listing."""
        response = self._get("models")
        models = _models(response)
        if not models:
            self._explain_no_list(response)
            return Listing()
        if len(models) == 1 and (only := next(iter(models.values()))).get("owned_by") == LLAMA_CPP:
            return self._llama_cpp(only)
        # Ollama implies a tag, Gemini a prefix, and OpenRouter takes a routing suffix.
        for spelling in (name, f"{name}:latest", f"models/{name}", name.partition(":")[0]):
            if spelling in models:
                return self._listed(models[spelling])
        if self._address.host.endswith(".azure.com"):  # Azure lists models, but is called by deployment.
            return Listing()
        if unlisted := self._alias(name):
            return self._listed(unlisted)
        near = difflib.get_close_matches(name, models, n=3)
        hint = f"Did you mean {' or '.join(near)}?" if near else f"It lists {_some(sorted(models))}."
        raise InputError(f"{self._address.public} has no model {name!r}. {self._address.clean_message(hint)}")

    def _get(self, url: str) -> Response:
        response = self._wire.get(url, self._wait)
        if response.status in (400, 401, 403):
            fault = read_fault(response, self._address)
            # A restricted key may complete without the right to list.
            if (response.status == 401 or fault.says("api.key")) and not fault.says("scope|permission"):
                raise InputError(key_message(fault, self._address))
        return response

    def _explain_no_list(self, response: Response) -> None:
        """A server may simply lack the route. Raise only where calls would fail as well."""
        root, where = self._address.root, self._address.public
        if response.status in (502, 503, 504):
            raise InputError(f"{where} is not ready ({read_fault(response, self._address)}). Try again soon.")
        if response.status in (301, 302, 307, 308):
            target = self._address.clean_message(response.headers.get("location", "").partition("?")[0])
            raise InputError(
                f"{where} redirects to {target.removesuffix('/models')}. Give that as --base-url."
            )
        if root == self._address.origin and _models(self._wire.get("v1/models", self._wait)):
            raise InputError(f"{where} is not the root of the API. Use --base-url {root}/v1.")

    def _llama_cpp(self, model: dict[str, Any]) -> Listing:
        """It answers to any name with its one model. Unlike its list, its properties need the key."""
        properties = self._get(f"{self._above}/props").body
        context = number(properties, "default_generation_settings", "n_ctx") or number(model, "meta", "n_ctx")
        file = str(member(properties, "model_path") or model["id"]).replace("\\", "/").rpartition("/")[2]
        weights = self._address.clean_reply(f"{file}:{number(model, 'meta', 'size')}")
        return Listing(context or None, owner=LLAMA_CPP, weights=weights)

    def _context(self, model: dict[str, Any]) -> int | None:
        if model.get("owned_by") == OLLAMA:  # Ollama tells the size only of a model that is loaded.
            loaded = member(self._wire.get(f"{self._above}/api/ps", self._wait).body, "models")
            entries = loaded if isinstance(loaded, list) else []
            model = next((entry for entry in entries if member(entry, "name") == model["id"]), model)
        return next(filter(None, (number(model, field) for field in _CONTEXT_FIELDS)), None)

    def _listed(self, model: dict[str, Any]) -> Listing:
        parameters = model.get("supported_parameters")
        return Listing(
            self._context(model),
            owner=str(model.get("owned_by") or ""),
            shutdown=_day(model.get("shutdown_date")),
            drops_temperature=isinstance(parameters, list) and "temperature" not in parameters,
        )

    def _alias(self, name: str) -> dict[str, Any] | None:
        """Some servers resolve aliases that they do not list."""
        response = self._wire.get(f"models/{quote(name, safe='')}", self._wait)
        return response.body if response.status == 200 and member(response.body, "id") else None


def _day(value: object) -> date | None:
    with suppress(ValueError):
        return date.fromisoformat(str(value)[:10])
    return None


def _models(response: Response) -> dict[str, dict[str, Any]]:
    listed = response.body if isinstance(response.body, list) else member(response.body, "data")
    if response.status != 200 or not isinstance(listed, list):
        return {}
    return {model["id"]: model for model in listed if isinstance(member(model, "id"), str)}


def _some(names: list[str]) -> str:
    return ", ".join(names[:8]) + (f" and {len(names) - 8} more" if len(names) > 8 else "")
