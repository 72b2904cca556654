"""A model behind an OpenAI-compatible HTTP API."""

from epic.models.endpoint.model import Endpoint

__all__ = ["Endpoint"]
