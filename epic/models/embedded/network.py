"""Runs the graph on ONNX Runtime, and holds the keys and values of the sequences in progress."""

import itertools
import mmap
import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from epic.models.embedded.checkpoint import Floats, Shape

MAX_CONTEXT = 8192
LANES = range(3)
"""The slots in which prompts are read, many tokens a pass. The other slots gain one token a pass."""
GROUPS = len(LANES) + 1
"""Attention takes many tokens of one sequence or one token of many: a group a lane, and one for the rest."""
_SPARE = len(LANES)
"""The slot on which a group idles when it has no work."""
_FIRST_SLOT = _SPARE + 1
_FIRST_CAPACITY = 256
_SLOT_MEMORY = 1_500_000_000


class Tokens(NamedTuple):
    """Tokens to add to a slot, the first of them at `position`."""

    ids: Sequence[int]
    position: int


def cache_names(shape: Shape) -> list[str]:
    return [f"{kind}{layer}" for layer in range(shape.layers) for kind in ("key", "value")]


class Network:
    """The model and its slots, each of which holds the keys and values of one sequence. Not thread-safe."""

    def __init__(self, folder: Path, shape: Shape, threads: int) -> None:
        context = min(shape.context, MAX_CONTEXT)
        self._shape, self._capacity = shape, 0
        self.token_bytes = shape.token_bytes
        self._affordable = _SLOT_MEMORY // shape.token_bytes
        self._lengths = dict.fromkeys(range(_FIRST_SLOT), 0)
        """Of the slots in use."""
        self._caches: dict[str, Floats] = {}
        self._session = _open_session(folder / "model.onnx", threads)
        self._binding = self._session.io_binding()
        self._binding.bind_output("logits")  # Before the caches, so that it is the first output.
        self._bound: dict[int, range] = {}
        angles = np.outer(np.arange(context), shape.frequencies)
        self._rotary = {"cos": np.cos(angles).astype(np.float32), "sin": np.sin(angles).astype(np.float32)}
        for name, table in self._rotary.items():
            self._binding.bind_cpu_input(name, table)
        self._grow(min(_FIRST_CAPACITY, context))

    def room(self, length: int) -> int:
        """How many sequences that can reach this length may advance together."""
        return min(self._room(length), self._slots - _FIRST_SLOT)

    def take_slot(self, length: int) -> int | None:
        """A free slot for up to `length` tokens. Long sequences get only the first few, to bound memory."""
        for slot in range(_FIRST_SLOT, _FIRST_SLOT + self.room(length)):
            if slot not in self._lengths:
                self._lengths[slot] = 0
                return slot
        return None

    def free_slot(self, slot: int) -> None:
        del self._lengths[slot]

    def run(self, additions: Mapping[int, Tokens]) -> dict[int, Floats]:
        """Add tokens to slots in one pass, and return the next token's logits for each slot but the lanes.

        A slot that is left out loses its contents, unless it is a lane.
        """
        tokens: list[int] = []
        rows = {}
        for slot, (ids, position) in sorted(additions.items()):
            self._occupy(slot, position + len(ids))
            rows[slot] = range(len(tokens), len(tokens) + len(ids))
            tokens += ids
        stepping = [slot for slot in rows if slot not in LANES]
        groups = [range(lane, lane + 1) if lane in rows else None for lane in LANES]
        groups.append(range(_FIRST_SLOT, stepping[-1] + 1) if stepping else None)
        order: list[int] = []
        inputs: dict[str, Any] = {"tokens": tokens, "order": order, "wanted": [rows[s][0] for s in stepping]}
        attended = itertools.count()
        for group, slots in enumerate(groups):
            self._bind(group, slots := slots or range(_SPARE, _SPARE + 1))
            # A slot without work attends to any one row at position 0, and `order` skips the result.
            inputs[f"rows_{group}"] = taken = [rows.get(slot, range(1)) for slot in slots]
            last = [self._lengths[slot] - 1 if slot in rows else 0 for slot in slots]
            inputs[f"last_positions_{group}"], inputs[f"longest_{group}"] = last, [max(last) + 1]
            for slot, its_rows in zip(slots, taken, strict=True):
                places = list(itertools.islice(attended, len(its_rows)))
                order += places if slot in rows else []
        arrays = {name: np.array(values, np.int32) for name, values in inputs.items()}
        for name, array in arrays.items():
            self._binding.bind_cpu_input(name, array)
        self._binding.bind_output("logits")
        self._session.run_with_iobinding(self._binding)
        return dict(zip(stepping, self._binding.get_outputs()[0].numpy(), strict=True))

    def save(self, slot: int, start: int, end: int) -> Floats:
        """The keys and values of these positions, which are on the result's third axis."""
        return np.stack([cache[slot, :, start:end] for cache in self._caches.values()])

    def restore(self, slot: int, start: int, state: Floats) -> None:
        self._occupy(slot, end := start + state.shape[2])
        for cache, saved in zip(self._caches.values(), state, strict=True):
            cache[slot, :, start:end] = saved

    def copy(self, source: int, target: int, length: int) -> None:
        self._occupy(target, length)
        for cache in self._caches.values():
            cache[target, :, :length] = cache[source, :, :length]

    def _room(self, length: int) -> int:
        """Past 64 sequences, a pass is no cheaper for each."""
        fewest = min(16, max(2, self._affordable // 1000))
        return min(64, max(fewest, self._affordable // length))

    def _occupy(self, slot: int, length: int) -> None:
        while length > self._capacity:
            self._grow(2 * self._capacity)
        self._lengths[slot] = length

    def _grow(self, capacity: int) -> None:
        """Make the slots longer, and fewer: all at full length would pass the limits on address space."""
        self._capacity = capacity
        self._slots = max(_FIRST_SLOT + self._room(capacity // 4), max(self._lengths) + 1)
        self._bound.clear()
        for name in cache_names(self._shape):
            grown = _untouched((self._slots, self._shape.kv_heads, capacity, self._shape.head_size))
            for slot, length in self._lengths.items():
                if length:
                    grown[slot, :, :length] = self._caches[name][slot, :, :length]
            self._caches[name] = grown

    def _bind(self, group: int, slots: range) -> None:
        """Bind these slots' caches as both input and output, so that attention extends them in place."""
        if self._bound.get(group) == slots:
            return
        self._bound[group] = slots
        for name, cache in self._caches.items():
            view = cache[slots.start : slots.stop]
            place = "cpu", 0, np.float32, view.shape, view.ctypes.data
            self._binding.bind_input(f"{name}_{group}", *place)
            self._binding.bind_output(f"new_{name}_{group}", *place)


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
