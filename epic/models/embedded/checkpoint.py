"""A Llama- or Qwen-family model as its files describe it, whatever their format."""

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


def rotary_frequencies(base: float, head_size: int) -> NDArray[np.float64]:
    return np.power(float(base), -np.arange(0, head_size, 2) / head_size)
