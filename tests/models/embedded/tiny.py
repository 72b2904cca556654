"""Tiny random models of each family, and a plain forward pass to check the runtime against."""

import json

import gguf
import numpy as np
from safetensors.numpy import save_file

LAYERS, HEADS, KV_HEADS, HEAD, WIDTH, INNER = 2, 4, 2, 32, 128, 192
TEMPLATE = "{% for m in messages %}<|im_start|>{{ m.role }} {{ m.content }}<|im_end|>{% endfor %}<|im_start|>"
SPECIALS = ["<|im_start|>", "<|im_end|>"]
_PRINTABLE = [*range(33, 127), *range(161, 173), *range(174, 256)]
TOKENS = [*map(chr, _PRINTABLE), *(chr(256 + n) for n in range(256 - len(_PRINTABLE))), "ab", *SPECIALS]


def layers(family):
    """SmolLM3 needs four, to have one without rotary embedding."""
    return 4 if family == "smollm3" else LAYERS


def random_weights(family):
    rng = np.random.default_rng(0)
    sizes = {"model.embed_tokens.weight": (len(TOKENS), WIDTH), "model.norm.weight": (WIDTH,)}
    if family != "llama":
        sizes["lm_head.weight"] = (len(TOKENS), WIDTH)
    block = {
        "input_layernorm.weight": (WIDTH,),
        "post_attention_layernorm.weight": (WIDTH,),
        "self_attn.o_proj.weight": (WIDTH, HEADS * HEAD),
        "mlp.gate_proj.weight": (INNER, WIDTH),
        "mlp.up_proj.weight": (INNER, WIDTH),
        "mlp.down_proj.weight": (WIDTH, INNER),
    }
    for part, heads in zip("qkv", (HEADS, KV_HEADS, KV_HEADS), strict=True):
        block[f"self_attn.{part}_proj.weight"] = (heads * HEAD, WIDTH)
        if family == "qwen2":
            block[f"self_attn.{part}_proj.bias"] = (heads * HEAD,)
        if family == "qwen3" and part != "v":
            block[f"self_attn.{part}_norm.weight"] = (HEAD,)
    sizes |= {f"model.layers.{n}.{name}": size for n in range(layers(family)) for name, size in block.items()}
    return {
        name: rng.normal(float("norm" in name), 0.1, size).astype(np.float32) for name, size in sizes.items()
    }


def write_folder(folder, family):
    folder.mkdir(exist_ok=True)
    save_file(weights := random_weights(family), folder / "model.safetensors")
    byte_level = {"type": "ByteLevel", "add_prefix_space": False, "trim_offsets": False, "use_regex": True}
    flags = dict.fromkeys(("single_word", "lstrip", "rstrip", "normalized"), False)
    files = {
        "config.json": {
            "model_type": family,
            "num_hidden_layers": layers(family),
            "num_attention_heads": HEADS,
            "num_key_value_heads": KV_HEADS,
            "hidden_size": WIDTH,
            "max_position_embeddings": 2048,
            "rms_norm_eps": 1e-5,
            "rope_theta": 1000,
            **({"no_rope_layers": [1, 1, 1, 0]} if family == "smollm3" else {}),
        },
        "tokenizer_config.json": {"chat_template": TEMPLATE, "eos_token": "<|im_end|>"},
        "tokenizer.json": {
            "version": "1.0",
            "added_tokens": [
                {"id": TOKENS.index(t), "content": t, "special": True, **flags} for t in SPECIALS
            ],
            "pre_tokenizer": byte_level,
            "decoder": byte_level,
            "model": {"type": "BPE", "vocab": {t: n for n, t in enumerate(TOKENS)}, "merges": [["a", "b"]]},
        },
    }
    for name, content in files.items():
        (folder / name).write_text(json.dumps(content))
    return weights


def write_gguf(path, family):
    writer = gguf.GGUFWriter(path, family)
    writer.add_block_count(layers(family))
    writer.add_head_count(HEADS)
    writer.add_head_count_kv(KV_HEADS)
    writer.add_embedding_length(WIDTH)
    writer.add_context_length(2048)
    writer.add_layer_norm_rms_eps(1e-5)
    writer.add_rope_freq_base(1000)
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre({"llama": "llama-bpe", "smollm3": "smaug-bpe"}.get(family, "qwen2"))
    writer.add_token_list(TOKENS)
    writer.add_token_types([3 if token in SPECIALS else 1 for token in TOKENS])
    writer.add_token_merges(["a b"])
    writer.add_eos_token_id(len(TOKENS) - 1)
    writer.add_chat_template(TEMPLATE)
    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH[family.upper()], layers(family))
    for name, values in (weights := random_weights(family)).items():
        if family in ("llama", "smollm3") and ("q_proj" in name or "k_proj" in name):
            values = values.reshape(-1, 2, HEAD // 2, WIDTH).swapaxes(1, 2).reshape(values.shape)
        kind = gguf.GGMLQuantizationType["Q8_0" if values.ndim == 2 else "F32"]
        stored = names.get_name(name, try_suffixes=(".weight", ".bias"))
        writer.add_tensor(stored, gguf.quantize(values, kind), raw_dtype=kind)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    return weights


def forward(family, weights, tokens):
    """The last position's logits."""
    angles = np.outer(np.arange(len(tokens)), 1000.0 ** (-np.arange(0, HEAD, 2) / HEAD))
    cos, sin = np.tile(np.cos(angles), 2), np.tile(np.sin(angles), 2)

    def norm(x, name):
        scale = weights.get(f"{name}.weight")
        return x if scale is None else scale * x / np.sqrt((x * x).mean(-1, keepdims=True) + 1e-5)

    def linear(x, name):
        return x @ weights[f"{name}.weight"].T + weights.get(f"{name}.bias", 0)

    def heads(x, name):
        split = norm(linear(x, f"{name}_proj").reshape(len(x), -1, HEAD).swapaxes(0, 1), f"{name}_norm")
        return split.repeat(HEADS // len(split), axis=0)

    def turn(x):
        return x * cos + np.concatenate([-x[..., HEAD // 2 :], x[..., : HEAD // 2]], -1) * sin

    x = weights["model.embed_tokens.weight"][tokens]
    for layer in range(layers(family)):
        block = f"model.layers.{layer}"
        q, k, v = (heads(norm(x, f"{block}.input_layernorm"), f"{block}.self_attn.{part}") for part in "qkv")
        if (family, layer) != ("smollm3", 3):
            q, k = turn(q), turn(k)
        attention = np.tril(np.exp(q @ k.swapaxes(1, 2) / np.sqrt(HEAD)))
        mixed = (attention / attention.sum(-1, keepdims=True) @ v).swapaxes(0, 1).reshape(len(x), -1)
        x = x + linear(mixed, f"{block}.self_attn.o_proj")
        h = norm(x, f"{block}.post_attention_layernorm")
        gate = linear(h, f"{block}.mlp.gate_proj")
        x = x + linear(
            gate / (1 + np.exp(-gate)) * linear(h, f"{block}.mlp.up_proj"), f"{block}.mlp.down_proj"
        )
    return linear(
        norm(x[-1], "model.norm"), "lm_head" if "lm_head.weight" in weights else "model.embed_tokens"
    )
