"""Metrics: each scores a model's reply against a row's label from 0 to 1, and says what was wrong."""

from epic.fitness.metrics.classes import named_class
from epic.fitness.metrics.text import plain

__all__ = ["named_class", "plain"]
