"""Picks the backend that a model's name asks for."""

from typing import TYPE_CHECKING

from epic.core.calls import Model

if TYPE_CHECKING:
    from epic.models.spec import ModelSpec

DEFAULT_MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"


def is_embedded(name: str) -> bool:
    return name.startswith("local:")


def open_model(spec: "ModelSpec") -> Model:
    if spec.embedded:
        from epic.models.embedded.model import EmbeddedModel

        return EmbeddedModel(spec.model.removeprefix("local:"))
    from epic.models.endpoint import Endpoint

    return Endpoint(
        spec.model,
        spec.base_url,
        context=spec.context,
        timeout=spec.request_timeout,
        key_variable=spec.api_key_env,
        api=spec.api,
        effort=spec.reasoning_effort,
        params=spec.params,
    )
