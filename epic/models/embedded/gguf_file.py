"""Reads a GGUF file. Its weights are expanded, and quantised again like any others."""

import json
from pathlib import Path
from typing import Any

import gguf
import numpy as np

from epic.core.errors import InputError
from epic.models.embedded.checkpoint import (
    Checkpoint,
    Floats,
    Shape,
    Vocabulary,
    every_nth_layer,
    rotary_frequencies,
)
from epic.models.embedded.folder import check_config

_MODULES = {
    "token_embd": "model.embed_tokens",
    "output_norm": "model.norm",
    "output": "lm_head",
    "attn_norm": "input_layernorm",
    "attn_q": "self_attn.q_proj",
    "attn_k": "self_attn.k_proj",
    "attn_v": "self_attn.v_proj",
    "attn_q_norm": "self_attn.q_norm",
    "attn_k_norm": "self_attn.k_norm",
    "attn_output": "self_attn.o_proj",
    "ffn_norm": "post_attention_layernorm",
    "ffn_gate": "mlp.gate_proj",
    "ffn_up": "mlp.up_proj",
    "ffn_down": "mlp.down_proj",
}
_BYTES = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": False}
_LLAMA_3_RULES = ("llama-bpe", "llama3", "smaug-bpe")
"""GGUF's names for the way that Llama 3 splits text, which SmolLM3 shares."""
_TURN_ENDS = ("<|im_end|>", "<|eot_id|>", "<|endoftext|>", "<|end_of_text|>")


def read_gguf(path: Path) -> Checkpoint:
    reader = gguf.GGUFReader(path)
    fields = {name: field.contents() for name, field in reader.fields.items()}
    family = fields["general.architecture"]
    check_config({"model_type": family}, str(path))
    tensors = {_rename(entry.name): entry for entry in reader.tensors}

    def expand(name: str) -> Floats:
        entry = tensors[name]
        return np.asarray(gguf.dequantize(entry.data, entry.tensor_type), dtype=np.float32)

    config = {name.removeprefix(f"{family}."): value for name, value in fields.items()}
    shape = _shape(family, config, expand("rope_freqs.weight") if "rope_freqs.weight" in tensors else None)

    def tensor(name: str) -> Floats:
        values = expand(name)
        if family in ("llama", "smollm3") and (".q_proj." in name or ".k_proj." in name):
            # GGUF interleaves the two halves of each rotary head.
            return (
                values.reshape(-1, shape.head_size // 2, 2, *values.shape[1:])
                .swapaxes(1, 2)
                .reshape(values.shape)
            )
        return values

    parameters = sum(int(entry.n_elements) for entry in reader.tensors)
    return Checkpoint(shape, _vocabulary(fields, path), frozenset(tensors), tensor, parameters)


def _rename(name: str) -> str:
    *block, module, kind = name.split(".")
    layer = f"model.layers.{block[1]}." if block else ""
    return f"{layer}{_MODULES.get(module, module)}.{kind}"


def _shape(family: str, config: dict[str, Any], divisors: Floats | None) -> Shape:
    heads = config["attention.head_count"]
    head_size = config.get("attention.key_length") or config["embedding_length"] // heads
    frequencies = rotary_frequencies(config.get("rope.freq_base", 10_000), head_size)
    if (scaling := config.get("rope.scaling.type", "none")) == "linear":
        frequencies /= config["rope.scaling.factor"]
    elif scaling != "none":
        raise InputError(f"The embedded runtime has no {scaling!r} rope scaling. Use --base-url.")
    return Shape(
        layers=config["block_count"],
        heads=heads,
        kv_heads=config.get("attention.head_count_kv", heads),
        head_size=head_size,
        context=config["context_length"],
        norm_epsilon=config["attention.layer_norm_rms_epsilon"],
        frequencies=tuple(frequencies if divisors is None else frequencies / divisors),
        # GGUF does not record these layers. llama.cpp, too, takes every fourth.
        unrotated_layers=every_nth_layer(4, config["block_count"]) if family == "smollm3" else frozenset(),
    )


def _splitters(kind: str) -> list[dict[str, Any]] | None:
    """How text is cut before byte-pair merging. GGUF names the rule, and does not hold it."""
    if kind == "smollm":
        return [{"type": "Digits", "individual_digits": True}, _BYTES | {"use_regex": True}]
    digits = ({"qwen2": r"\p{N}"} | dict.fromkeys(_LLAMA_3_RULES, r"\p{N}{1,3}")).get(kind)
    if digits is None:
        return None
    pattern = (
        rf"(?i:'s|'t|'re|'ve|'m|'ll|'d)|[^\r\n\p{{L}}\p{{N}}]?\p{{L}}+|{digits}"
        r"| ?[^\s\p{L}\p{N}]+[\r\n]*|\s*[\r\n]+|\s+(?!\S)|\s+"
    )
    return [{"type": "Split", "pattern": {"Regex": pattern}, "behavior": "Isolated", "invert": False}, _BYTES]


def _vocabulary(fields: dict[str, Any], path: Path) -> Vocabulary:
    stored = {name.removeprefix("tokenizer.ggml."): value for name, value in fields.items()}
    tokens: list[str] = stored["tokens"]
    if (beside := path.with_name("tokenizer.json")).exists():
        tokenizer = beside.read_text("utf-8")
    elif stored["model"] == "gpt2" and (splitters := _splitters(stored.get("pre", ""))):
        tokenizer = _tokenizer_json(stored, splitters)
    else:
        raise InputError(f"Cannot rebuild the tokenizer of {path}. Put the model's tokenizer.json beside it.")
    bos, eos = stored.get("bos_token_id"), stored["eos_token_id"]
    return Vocabulary(
        tokenizer,
        fields.get("tokenizer.chat_template", ""),
        "" if bos is None else tokens[bos],
        tokens[eos],
        frozenset([eos, *(number for number, token in enumerate(tokens) if token in _TURN_ENDS)]),
    )


def _tokenizer_json(stored: dict[str, Any], splitters: list[dict[str, Any]]) -> str:
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    added = [
        {"id": number, "content": token, "special": kind == gguf.TokenType.CONTROL, **flags}
        for number, (token, kind) in enumerate(zip(stored["tokens"], stored["token_type"], strict=True))
        if kind in (gguf.TokenType.CONTROL, gguf.TokenType.USER_DEFINED)
    ]
    model = {
        "type": "BPE",
        "vocab": {token: number for number, token in enumerate(stored["tokens"])},
        "merges": [merge.split(" ") for merge in stored["merges"]],
        "ignore_merges": stored["pre"] in _LLAMA_3_RULES,
    }
    return json.dumps(
        {
            "version": "1.0",
            "added_tokens": added,
            "normalizer": {"type": "NFC"} if stored["pre"] == "qwen2" else None,
            "pre_tokenizer": {"type": "Sequence", "pretokenizers": splitters},
            "post_processor": None,
            "decoder": _BYTES,
            "model": model,
        }
    )
