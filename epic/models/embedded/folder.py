"""Reads a model folder in Hugging Face's layout."""

import json
import math
from pathlib import Path
from typing import Any

import ml_dtypes  # noqa: F401  (teaches numpy the bfloat16 that most checkpoints use)
import numpy as np
from safetensors import safe_open

from epic.core.errors import InputError
from epic.models.embedded.checkpoint import (
    Checkpoint,
    Floats,
    Shape,
    Vocabulary,
    every_nth_layer,
    rotary_frequencies,
)

FAMILIES = ("llama", "qwen2", "qwen3", "smollm3")


def read_folder(folder: Path) -> Checkpoint:
    config = _json(folder / "config.json")
    check_config(config, str(folder))
    files: dict[str, Path] = {}
    parameters = 0
    for path in sorted(folder.glob("*.safetensors")):
        with safe_open(path, "numpy") as weights:
            names = weights.keys()
            files |= dict.fromkeys(names, path)
            parameters += sum(math.prod(weights.get_slice(name).get_shape()) for name in names)
    if not files:
        raise InputError(f"{folder} holds no .safetensors weights.")

    def tensor(name: str) -> Floats:
        with safe_open(files[name], "numpy") as weights:
            return np.asarray(weights.get_tensor(name), dtype=np.float32)

    return Checkpoint(_shape(config), _vocabulary(folder, config), frozenset(files), tensor, parameters)


def check_config(config: dict[str, Any], name: str) -> None:
    if config.get("model_type") not in FAMILIES:
        raise InputError(
            f"{name} is a {config.get('model_type')!r} model, and the embedded runtime takes "
            f"{', '.join(FAMILIES)}. Serve it with Ollama, vLLM or llama.cpp and pass --base-url."
        )
    if "quantization_config" in config:
        raise InputError(f"{name} is already quantised. Name the original model, or a GGUF file of it.")


def _json(path: Path) -> dict[str, Any]:
    return dict(json.loads(path.read_text("utf-8")))


def _shape(config: dict[str, Any]) -> Shape:
    heads = config["num_attention_heads"]
    head_size = config.get("head_dim") or config["hidden_size"] // heads
    return Shape(
        layers=config["num_hidden_layers"],
        heads=heads,
        kv_heads=config.get("num_key_value_heads") or heads,
        head_size=head_size,
        context=config["max_position_embeddings"],
        norm_epsilon=config["rms_norm_eps"],
        frequencies=_frequencies(config, head_size),
        unrotated_layers=_unrotated_layers(config),
    )


def _unrotated_layers(config: dict[str, Any]) -> frozenset[int]:
    if config["model_type"] != "smollm3":
        return frozenset()
    if marks := config.get("no_rope_layers"):  # Despite the name, 1 marks a layer that is rotated.
        return frozenset(layer for layer, rotated in enumerate(marks) if not rotated)
    return every_nth_layer(config.get("no_rope_layer_interval", 4), config["num_hidden_layers"])


def _frequencies(config: dict[str, Any], head_size: int) -> tuple[float, ...]:
    rope = config.get("rope_parameters") or config.get("rope_scaling") or {}
    plain = rotary_frequencies(rope.get("rope_theta") or config.get("rope_theta", 10_000), head_size)
    match rope.get("rope_type") or rope.get("type") or "default":
        case "default":
            return tuple(plain)
        case "linear":
            return tuple(plain / rope["factor"])
        case "llama3":
            turns = rope["original_max_position_embeddings"] * plain / (2 * np.pi)
            low, high = rope["low_freq_factor"], rope["high_freq_factor"]
            kept = np.clip((turns - low) / (high - low), 0, 1)
            return tuple(plain * (kept + (1 - kept) / rope["factor"]))
        case other:
            raise InputError(f"The embedded runtime has no {other!r} rope scaling. Use --base-url.")


def _vocabulary(folder: Path, config: dict[str, Any]) -> Vocabulary:
    settings = _json(folder / "tokenizer_config.json")
    template = settings.get("chat_template") or ""
    if (separate := folder / "chat_template.jinja").exists():
        template = separate.read_text("utf-8")
    elif isinstance(template, list):
        template = {entry["name"]: entry["template"] for entry in template}["default"]

    def token(name: str) -> str:
        value = settings.get(name) or ""
        return str(value["content"] if isinstance(value, dict) else value)

    generation = _json(path) if (path := folder / "generation_config.json").exists() else {}
    ends = [
        source["eos_token_id"] for source in (config, generation) if source.get("eos_token_id") is not None
    ]
    return Vocabulary(
        (folder / "tokenizer.json").read_text("utf-8"),
        template,
        token("bos_token"),
        token("eos_token"),
        frozenset(int(end) for group in ends for end in np.atleast_1d(group)),
    )
