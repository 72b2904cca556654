"""Writes a checkpoint as an ONNX graph with 8-bit matrix products.

Each row of activations is quantised on its own, and integer sums are exact. So a sequence's logits do not
depend on what shares its batch, and tasks can be batched freely without changing any result.

One pass takes the tokens of many sequences, a row each, so that the weights are fetched from memory once for
all of them. Only attention splits the rows, into the groups that `network.GROUPS` describes.
"""

import math
from collections.abc import Sequence
from pathlib import Path
from typing import Any, BinaryIO

import numpy as np
from numpy.typing import NDArray
from onnx import NodeProto, TensorProto, helper, numpy_helper
from scipy.linalg import hadamard

from epic.models.embedded.checkpoint import Checkpoint, Floats
from epic.models.embedded.network import GROUPS, cache_names

_CONTRIB = "com.microsoft"
_ROTATION = 64
_MIDDLE = 128
"""The level that stands for zero."""
_PAGE = 4096


def write_graph(checkpoint: Checkpoint, folder: Path, *, quantise: bool = True) -> None:
    with (folder / "weights.bin").open("wb") as weights:
        graph = _Transformer(checkpoint, weights, quantise)
        graph.build()
    caches = [f"{name}_{group}" for name in cache_names(checkpoint.shape) for group in range(GROUPS)]
    places = [f"{name}_{group}" for name in ("rows", "last_positions", "longest") for group in range(GROUPS)]
    inputs = dict.fromkeys(("tokens", "order", "wanted", *places), TensorProto.INT32)
    inputs |= dict.fromkeys(("cos", "sin", *caches), TensorProto.FLOAT)
    outputs = ["logits", *(f"new_{name}" for name in caches)]
    body = helper.make_graph(
        graph.nodes,
        "transformer",
        [helper.make_tensor_value_info(name, kind, None) for name, kind in inputs.items()],
        [helper.make_tensor_value_info(name, TensorProto.FLOAT, None) for name in outputs],
        graph.constants,
    )
    opsets = [helper.make_opsetid("", 21), helper.make_opsetid(_CONTRIB, 1)]
    model = helper.make_model(body, opset_imports=opsets, ir_version=10)
    (folder / "model.onnx").write_bytes(model.SerializeToString())


class _Graph:
    """Collects nodes. Large constants go straight to the weights file, so that memory stays low."""

    def __init__(self, weights: BinaryIO) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []
        self._weights = weights

    def op(self, kind: str, *inputs: str | NDArray[Any], outputs: Sequence[str] = (), **options: Any) -> str:
        outputs = outputs or [f"{kind}{len(self.nodes)}"]
        names = [value if isinstance(value, str) else self.constant(value) for value in inputs]
        self.nodes.append(helper.make_node(kind, names, outputs, **options))
        return outputs[0]

    def reshape(self, x: str, *sizes: int) -> str:
        return self.op("Reshape", x, np.array(sizes, np.int64))

    def constant(self, values: NDArray[Any]) -> str:
        name = f"constant{len(self.constants)}"
        if values.nbytes < 16 * _PAGE:
            self.constants.append(numpy_helper.from_array(values, name))
            return name
        offset = self._weights.seek(-self._weights.tell() % _PAGE, 1)
        self._weights.write(np.ascontiguousarray(values).data)
        kind = helper.np_dtype_to_tensor_dtype(values.dtype)
        tensor = TensorProto(name=name, dims=values.shape, data_type=kind, data_location=TensorProto.EXTERNAL)
        for key, value in {"location": "weights.bin", "offset": offset, "length": values.nbytes}.items():
            tensor.external_data.add(key=key, value=str(value))
        self.constants.append(tensor)
        return name


class _Transformer(_Graph):
    """Activations have one row for each token of each sequence."""

    def __init__(self, checkpoint: Checkpoint, weights: BinaryIO, quantise: bool) -> None:
        super().__init__(weights)
        self._checkpoint, self._shape, self._quantise = checkpoint, checkpoint.shape, quantise
        self._middles = self._middle_levels("tokens")

    def build(self) -> None:
        table = self._checkpoint.tensor("model.embed_tokens.weight")
        table = table.astype(np.float16 if self._quantise else np.float32)
        x = self.op("Cast", self.op("Gather", table, "tokens"), to=TensorProto.FLOAT)
        for layer in range(self._shape.layers):
            block, order = f"model.layers.{layer}", "order"
            attended = self._attention(x, layer)
            if layer == self._shape.layers - 1:
                # All keys and values are stored now, so only the rows whose logits are wanted go on.
                x, order = self.op("Gather", x, "wanted"), self.op("Gather", "order", "wanted")
                self._middles = self._middle_levels("wanted")
            x = self.op(
                "Add", x, self._linear(self.op("Gather", attended, order), f"{block}.self_attn.o_proj")
            )
            x = self.op("Add", x, self._feed_forward(x, block))
        head = "lm_head" if "lm_head.weight" in self._checkpoint.names else "model.embed_tokens"
        self.op("Identity", self._linear(self._norm(x, "model.norm"), head), outputs=["logits"])

    def _attention(self, x: str, layer: int) -> str:
        """The attended rows of each group in turn."""
        shape, block = self._shape, f"model.layers.{layer}"
        x = self._norm(x, f"{block}.input_layernorm")
        qkv = self._linear(x, *(f"{block}.self_attn.{part}_proj" for part in "qkv"))
        if f"{block}.self_attn.q_norm.weight" in self._checkpoint.names:
            qkv = self._norm_heads(qkv, f"{block}.self_attn")
        groups = []
        for group in range(GROUPS):
            caches = f"key{layer}_{group}", f"value{layer}_{group}"
            attended = self.op(
                "GroupQueryAttention",
                self.op("Gather", qkv, f"rows_{group}"),
                *("", "", *caches, f"last_positions_{group}", f"longest_{group}", "cos", "sin"),
                outputs=[f"attended{layer}_{group}", *(f"new_{name}" for name in caches)],
                domain=_CONTRIB,
                num_heads=shape.heads,
                kv_num_heads=shape.kv_heads,
                do_rotary=int(layer not in shape.unrotated_layers),
            )
            groups.append(self.reshape(attended, -1, shape.heads * shape.head_size))
        return self.op("Concat", *groups, axis=0)

    def _norm_heads(self, qkv: str, block: str) -> str:
        """Qwen 3 normalises each head's queries and keys."""
        shape = self._shape
        q, k, v = parts = [f"{block}.{part}" for part in "qkv"]
        sizes = np.array([shape.heads, shape.kv_heads, shape.kv_heads], np.int64)
        self.op("Split", self.reshape(qkv, 0, -1, shape.head_size), sizes, outputs=parts, axis=1)
        joined = self.op("Concat", self._norm(q, f"{q}_norm"), self._norm(k, f"{k}_norm"), v, axis=1)
        return self.reshape(joined, 0, -1)

    def _feed_forward(self, x: str, block: str) -> str:
        x = self._norm(x, f"{block}.post_attention_layernorm")
        gate, up = self._linears(x, [f"{block}.mlp.gate_proj"], [f"{block}.mlp.up_proj"])
        silu = self.op("QuickGelu", gate, domain=_CONTRIB, alpha=1.0)
        return self._linear(self.op("Mul", silu, up), f"{block}.mlp.down_proj")

    def _norm(self, x: str, module: str) -> str:
        weight = self._checkpoint.tensor(f"{module}.weight")
        return self.op("SimplifiedLayerNormalization", x, weight, axis=-1, epsilon=self._shape.norm_epsilon)

    def _linear(self, x: str, *modules: str) -> str:
        """Apply these modules to x, side by side."""
        return self._linears(x, modules)[0]

    def _linears(self, x: str, *outputs: Sequence[str]) -> list[str]:
        """Several results of `_linear`, for which x is quantised once."""
        tensor = self._checkpoint.tensor
        weights = [np.concatenate([tensor(f"{module}.weight") for module in modules]) for modules in outputs]
        if self._quantise:
            products = self._integer_products(x, weights)
        else:
            products = [self.op("MatMul", x, weight.T) for weight in weights]
        return [
            self.op("Add", y, np.concatenate([tensor(f"{module}.bias") for module in modules]))
            if f"{modules[0]}.bias" in self._checkpoint.names
            else y
            for y, modules in zip(products, outputs, strict=True)
        ]

    def _integer_products(self, x: str, weights: Sequence[Floats]) -> list[str]:
        # A few huge activations would leave no levels for the rest. Turning both factors by the same
        # orthogonal matrix spreads them out and keeps the product (QuaRot, Ashkboos et al. 2024).
        width = weights[0].shape[1]
        size = math.gcd(width, _ROTATION)
        rotation = (hadamard(size) / math.sqrt(size)).astype(np.float32)
        x = self.reshape(self.op("MatMul", self.reshape(x, -1, size), rotation), -1, width)

        peak = self.op("ReduceMax", self.op("Abs", x), np.array([1], np.int64), keepdims=0)
        step = self.op("Max", self.op("Div", peak, np.array(127, np.float32)), np.array(1e-20, np.float32))
        levels = self.op("QuantizeLinear", x, step, self._middles, axis=0)
        one, middle, column = np.array(1, np.float32), np.array(_MIDDLE, np.uint8), self.reshape(step, -1, 1)
        products = []
        for weight in weights:
            integers, scales = _to_integers((weight.reshape(-1, size) @ rotation).reshape(weight.shape))
            product = self.op(
                "MatMulIntegerToFloat", levels, integers.T, one, scales, middle, domain=_CONTRIB
            )
            products.append(self.op("Mul", product, column))
        return products

    def _middle_levels(self, rows: str) -> str:
        return self.op("Expand", np.array(_MIDDLE, np.uint8), self.op("Shape", rows))


def _to_integers(weight: Floats) -> tuple[NDArray[np.int8], Floats]:
    # AVX2 adds neighbouring products in 16 bits, which cannot overflow if each pair sums to at most 128.
    pairs = np.abs(weight[:, 0::2] + weight[:, 1::2]).max(axis=1)
    scales = np.maximum(np.maximum(np.abs(weight).max(axis=1), pairs), 1e-20) / 127
    return np.rint(weight / scales[:, None]).astype(np.int8), scales
