"""The forward pass of Llama and Qwen2 models, as a graph that `Tree` runs."""

import numpy as np

from backtalk.guide.checkpoint import Checkpoint
from backtalk.guide.graph import FUSED, Graph

EMBEDDINGS = "model.embed_tokens.weight"
TOKENS_AT_ONCE = 4096  # The vocabulary's matrices are the largest, so they are read in parts.
DEPTH_OF_STATES = 5 / 8  # Later layers say more about the next token, and less about what the text means.


def vocabulary_parts(checkpoint: Checkpoint) -> list[slice]:
    starts = range(0, checkpoint.config.vocab_size, TOKENS_AT_ONCE)
    return [slice(start, start + TOKENS_AT_ONCE) for start in starts]


class Llama:
    def __init__(self, checkpoint: Checkpoint, graph: Graph) -> None:
        self.checkpoint = checkpoint
        self.config = checkpoint.config
        self.graph = graph

    def build(self) -> list[str]:
        """Add the whole pass to the graph, and return the names of its outputs."""
        graph, config = self.graph, self.config
        x = graph.input("embeddings")
        for name in "mask", "cos", "sin":
            graph.input(name)
        for name in "last_slot", "slots":
            graph.input(name, np.int32)
        for name in "positions", "wanted":
            graph.input(name, np.int64)
        caches = []
        for number in range(config.num_hidden_layers):
            layer = f"model.layers.{number}"
            if number == int(DEPTH_OF_STATES * config.num_hidden_layers):
                graph.node("LpNormalization", [graph.apply("Gather", x, "wanted", axis=1)], ["states"])
            cache = [graph.input(f"cache{2 * number + half}") for half in (0, 1)]
            caches += cache
            x = graph.apply("Add", x, self._attend(layer, self._norm(f"{layer}.input_layernorm", x), cache))
            if number == config.num_hidden_layers - 1:
                x = graph.apply("Gather", x, "wanted", axis=1)
            normed = self._norm(f"{layer}.post_attention_layernorm", x)
            x = graph.apply("Add", x, self._feed_forward(layer, normed))
        graph.node("Concat", self._logits(self._norm("model.norm", x)), ["logits"], axis=-1)
        return ["logits", "states", *(f"new_{name}" for name in caches)]

    def _attend(self, layer: str, x: str, cache: list[str]) -> str:
        config = self.config
        queries = config.num_attention_heads * config.head_dim
        keys = config.num_key_value_heads * config.head_dim
        packed = self._project(
            f"{layer}.self_attn", x, config.hidden_size, q_proj=queries, k_proj=keys, v_proj=keys
        )
        attended = f"{layer}.attended"
        self.graph.node(
            "GroupQueryAttention",
            [packed, "", "", *cache, "last_slot", "slots", "cos", "sin", "positions", "mask"],
            [attended, *(f"new_{name}" for name in cache)],
            domain=FUSED,
            num_heads=config.num_attention_heads,
            kv_num_heads=config.num_key_value_heads,
            do_rotary=1,
        )
        return self._project(f"{layer}.self_attn", attended, queries, o_proj=config.hidden_size)

    def _feed_forward(self, layer: str, x: str) -> str:
        graph, outer, inner = self.graph, self.config.hidden_size, self.config.intermediate_size
        gate, up = f"{layer}.gate", f"{layer}.up"
        both = self._project(f"{layer}.mlp", x, outer, gate_proj=inner, up_proj=inner)
        graph.node("Split", [both], [gate, up], axis=-1, num_outputs=2)
        silu = graph.apply("QuickGelu", gate, alpha=1.0, domain=FUSED)
        return self._project(f"{layer}.mlp", graph.apply("Mul", silu, up), inner, down_proj=outer)

    def _logits(self, x: str) -> list[str]:
        """The logits of each part of the vocabulary."""
        config, parts = self.config, vocabulary_parts(self.checkpoint)
        name = EMBEDDINGS if config.tie_word_embeddings else "lm_head.weight"
        shape = config.vocab_size, config.hidden_size
        # What all rows share changes no probability, so no bits are spent on it.
        mean = sum(self.checkpoint.tensor(name, *shape, rows=part).sum(axis=0) for part in parts) / shape[0]
        weights = (self.checkpoint.tensor(name, *shape, rows=part) - mean for part in parts)
        return [self.graph.linear(x, weight) for weight in weights]

    def _norm(self, name: str, x: str) -> str:
        gain = self.checkpoint.tensor(f"{name}.weight", self.config.hidden_size)
        return self.graph.apply("SimplifiedLayerNormalization", x, gain, epsilon=self.config.rms_norm_eps)

    def _project(self, block: str, x: str, features: int, **sizes: int) -> str:
        """Apply the named linear layers in one product, with their results side by side."""
        tensor = self.checkpoint.tensor
        layers = [(f"{block}.{name}", size) for name, size in sizes.items()]
        weight = np.concatenate([tensor(f"{name}.weight", size, features) for name, size in layers])
        biases = [tensor(f"{name}.bias", size) for name, size in layers if f"{name}.bias" in self.checkpoint]
        return self.graph.linear(x, weight, np.concatenate(biases) if biases else None)
