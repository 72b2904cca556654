"""Picks the backend that a model's name asks for."""

from epic.core.calls import Model

DEFAULT_MODEL = "local:HuggingFaceTB/SmolLM2-360M-Instruct"


def is_embedded(name: str) -> bool:
    return name.startswith("local:")


def open_model(name: str, base_url: str | None = None, context: int | None = None) -> Model:
    if is_embedded(name):
        from epic.models.embedded.model import EmbeddedModel

        return EmbeddedModel(name.removeprefix("local:"))
    from epic.models.endpoint import Endpoint

    return Endpoint(name, base_url, context=context)
