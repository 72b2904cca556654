"""Picks the backend that a model's name asks for."""

from epic.core.calls import Model
from epic.models.spec import ModelSpec


def open_model(spec: ModelSpec) -> Model:
    """Make the model that `spec` describes. Nothing is loaded or contacted until it is used."""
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
