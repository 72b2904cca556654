"""Runs the graph on ONNX Runtime, over a fixed number of sequence slots."""

import mmap
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from epic.models.embedded.checkpoint import Floats, Shape

MAX_CONTEXT = 8192
_FIRST_CAPACITY = 1024
_MAX_SLOTS = 16
_SLOT_MEMORY = 1_500_000_000
"""Bytes for all slots, when each holds a thousand tokens."""


class Network:
    """Each slot holds the keys and values of one sequence. Not thread-safe."""

    def __init__(self, folder: Path, shape: Shape, threads: int) -> None:
        self.context = min(shape.context, MAX_CONTEXT)
        token_bytes = shape.layers * 2 * shape.kv_heads * shape.head_size * 4
        self.slots = max(2, min(_MAX_SLOTS, _SLOT_MEMORY // (1000 * token_bytes)))
        self._shape, self._capacity = shape, 0
        self._lengths = [0] * self.slots
        self._caches: dict[str, Floats] = {}
        angles = np.outer(np.arange(self.context), shape.frequencies)
        self._rotary = {"cos": np.cos(angles).astype(np.float32), "sin": np.sin(angles).astype(np.float32)}
        self._session = _open_session(folder / "model.onnx", threads)
        self._bindings: dict[tuple[int, int], Any] = {}
        self._grow(min(_FIRST_CAPACITY, self.context))

    def read(self, slot: int, tokens: Sequence[int], position: int) -> None:
        """Add prompt tokens to a slot, the first of them at `position`."""
        self._run(slot, [tokens], [position + len(tokens) - 1], wanted=[])

    def step(self, tokens: Sequence[int], positions: Sequence[int]) -> Floats:
        """Add one token to each of the first slots, and return each one's logits for the next."""
        return self._run(0, [[token] for token in tokens], positions, wanted=range(len(tokens)))

    def save(self, slot: int, length: int) -> Floats:
        return np.stack([cache[slot, :, :length] for cache in self._caches.values()])

    def restore(self, slot: int, state: Floats, length: int) -> None:
        self._occupy(slot, length)
        for cache, saved in zip(self._caches.values(), state, strict=True):
            cache[slot, :, :length] = saved[:, :length]

    def move(self, source: int, target: int, length: int) -> None:
        self._occupy(target, length)
        for cache in self._caches.values():
            cache[target, :, :length] = cache[source, :, :length]

    def _run(
        self, first: int, tokens: Sequence[Sequence[int]], last: Sequence[int], wanted: Sequence[int]
    ) -> Floats:
        for slot, position in enumerate(last, first):
            self._occupy(slot, position + 1)
        binding = self._binding(first, len(tokens))
        inputs = {"tokens": tokens, "last_positions": last, "longest": [max(last) + 1], "wanted": wanted}
        arrays = {name: np.array(values, np.int32) for name, values in inputs.items()}
        for name, array in arrays.items():
            binding.bind_cpu_input(name, array)
        binding.bind_output("logits")
        self._session.run_with_iobinding(binding)
        return np.asarray(binding.get_outputs()[0].numpy())

    def _occupy(self, slot: int, length: int) -> None:
        while length > self._capacity:
            self._grow(2 * self._capacity)
        self._lengths[slot] = length

    def _grow(self, capacity: int) -> None:
        """Room for every slot's whole context would pass the address-space limits of shared machines."""
        self._capacity = capacity
        self._bindings.clear()
        for name in (f"{kind}{layer}" for layer in range(self._shape.layers) for kind in ("key", "value")):
            grown = _untouched((self.slots, self._shape.kv_heads, capacity, self._shape.head_size))
            for slot, old in enumerate(self._caches.get(name, ())):
                grown[slot, :, : self._lengths[slot]] = old[:, : self._lengths[slot]]
            self._caches[name] = grown

    def _binding(self, first: int, count: int) -> Any:
        """Binds each cache as both input and output, so that attention extends it in place."""
        if (first, count) not in self._bindings:
            binding = self._bindings[first, count] = self._session.io_binding()
            binding.bind_output("logits")
            for name, table in self._rotary.items():
                binding.bind_cpu_input(name, table)
            for name, cache in self._caches.items():
                view = cache[first : first + count]
                binding.bind_input(name, "cpu", 0, np.float32, view.shape, view.ctypes.data)
                binding.bind_output(f"new_{name}", "cpu", 0, np.float32, view.shape, view.ctypes.data)
        return self._bindings[first, count]


def _untouched(sizes: tuple[int, ...]) -> Floats:
    """An array that takes memory only where it is written. Huge pages would defeat that."""
    pages = mmap.mmap(-1, 4 * int(np.prod(sizes)), flags=mmap.MAP_PRIVATE)
    if hasattr(mmap, "MADV_NOHUGEPAGE") and Path("/sys/kernel/mm/transparent_hugepage").exists():
        pages.madvise(mmap.MADV_NOHUGEPAGE)
    return np.frombuffer(pages, np.float32).reshape(sizes)


def _open_session(path: Path, threads: int) -> Any:
    # ONNX Runtime reports usage to its maker unless told otherwise before it loads.
    os.environ.setdefault("ORT_DISABLE_TELEMETRY", "1")
    import onnxruntime

    onnxruntime.disable_telemetry_events()
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = threads
    options.log_severity_level = 3
    options.enable_mem_pattern = False
    # Spinning threads would starve the sandbox, and each other on a busy machine.
    options.add_session_config_entry("session.intra_op.allow_spinning", "0")
    return onnxruntime.InferenceSession(str(path), options, providers=["CPUExecutionProvider"])
