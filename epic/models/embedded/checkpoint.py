"""A model of the Llama, Qwen or SmolLM3 family, as its files describe it, whatever their format."""

from collections.abc import Callable
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

Floats = NDArray[np.float32]


@dataclass(frozen=True)
class Shape:
    layers: int
    heads: int
    kv_heads: int
    head_size: int
    context: int
    norm_epsilon: float
    frequencies: tuple[float, ...]
    """Of the rotary position embedding, in radians a position."""
    unrotated_layers: frozenset[int] = frozenset()
    """Layers that have no position embedding. In SmolLM3 that is every fourth."""

    @property
    def token_bytes(self) -> int:
        """The memory that one token's keys and values take, over all layers."""
        return self.layers * 2 * self.kv_heads * self.head_size * 4


@dataclass(frozen=True)
class Vocabulary:
    tokenizer_json: str
    chat_template: str
    bos: str
    eos: str
    end_ids: frozenset[int]


@dataclass(frozen=True)
class Checkpoint:
    shape: Shape
    vocabulary: Vocabulary
    names: frozenset[str]
    """Tensors, named as in Hugging Face's transformers."""
    tensor: Callable[[str], Floats]
    parameters: int
    """The number of weights in all tensors."""


def every_nth_layer(step: int, layers: int) -> frozenset[int]:
    """The indices of layers `step`, `2 * step` and so on, which count from 1."""
    return frozenset(range(step - 1, layers, step))


def rotary_frequencies(base: float, head_size: int) -> NDArray[np.float64]:
    return np.power(float(base), -np.arange(0, head_size, 2) / head_size)
