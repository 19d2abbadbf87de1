"""A plain float32 forward pass, which shares no code with the guide."""

import json
from pathlib import Path

import ml_dtypes  # noqa: F401  # Teaches numpy the bfloat16 type.
import numpy as np
from safetensors.numpy import load_file


def log_softmax(x):
    x = x - x.max(axis=-1, keepdims=True)
    return x - np.log(np.exp(x).sum(axis=-1, keepdims=True))


def divergence(expected, actual):
    """The Kullback-Leibler divergence of each row of log probabilities, in nats."""
    return (np.exp(expected) * (expected - actual)).sum(axis=-1)


def log_probabilities(folder, tokens):
    """What follows each token of one text."""
    config = json.loads(Path(folder, "config.json").read_text())
    weights = {}
    for path in Path(folder).glob("*.safetensors"):
        weights |= load_file(path)
    count, heads = len(tokens), config["num_attention_heads"]
    size = config.get("head_dim", config["hidden_size"] // heads)
    theta = config.get("rope_parameters", config).get("rope_theta", 10_000)
    turns = np.exp(1j * np.outer(range(count), theta ** (-np.arange(0, size, 2) / size))).astype(np.complex64)
    future = np.triu(np.full((count, count), -np.inf, np.float32), 1)

    def weight(name):
        return np.asarray(weights.get(name, 0), np.float32)

    def linear(name, x):
        return x @ weight(f"{name}.weight").T + weight(f"{name}.bias")

    def norm(name, x):
        return (
            x / np.sqrt((x * x).mean(-1, keepdims=True) + config["rms_norm_eps"]) * weight(f"{name}.weight")
        )

    def by_head(x):
        x = x.reshape(count, -1, size).transpose(1, 0, 2)
        return x.repeat(heads // len(x), axis=0)

    def rotate(x):
        turned = (x[..., : size // 2] + 1j * x[..., size // 2 :]) * turns
        return np.concatenate([turned.real, turned.imag], axis=-1)

    x = weight("model.embed_tokens.weight")[tokens]
    for number in range(config["num_hidden_layers"]):
        layer = f"model.layers.{number}"
        normed = norm(f"{layer}.input_layernorm", x)
        q, k, v = (by_head(linear(f"{layer}.self_attn.{name}_proj", normed)) for name in "qkv")
        attention = np.exp(log_softmax(rotate(q) @ rotate(k).transpose(0, 2, 1) / size**0.5 + future))
        x = x + linear(f"{layer}.self_attn.o_proj", (attention @ v).transpose(1, 0, 2).reshape(count, -1))
        normed = norm(f"{layer}.post_attention_layernorm", x)
        gate, up = linear(f"{layer}.mlp.gate_proj", normed), linear(f"{layer}.mlp.up_proj", normed)
        x = x + linear(f"{layer}.mlp.down_proj", gate * (1 + np.tanh(gate / 2)) / 2 * up)
    head = "model.embed_tokens" if config.get("tie_word_embeddings") else "lm_head"
    return log_softmax(linear(head, norm("model.norm", x)))
