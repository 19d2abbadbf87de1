"""Language models for tests: the smallest real one, and tiny random ones."""

import json

import ml_dtypes
import numpy as np
import pytest
from safetensors.numpy import save_file
from tokenizers import Tokenizer, models, pre_tokenizers, processors, trainers

from backtalk.guide.model import Model

SMALL_MODEL = "HuggingFaceTB/SmolLM2-135M"
# Made up.
CHAT = """Friends chatting online.
Sam: I'm so tired today
Alex: you should go to bed earlier
Sam: can't, the neighbour's dog barks all night lol
Alex: have you tried earplugs? they work for me
Sam: yeah but then I sleep through my alarm
Alex: anyone up for a game tonight?
Sam: sure, what time? I have to finish some work first
Alex: around 9, I'll send you the link :)
"""
TINY = {
    "model_type": "llama",
    "vocab_size": 320,
    "hidden_size": 64,
    "intermediate_size": 96,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "rms_norm_eps": 1e-5,
}


@pytest.fixture(scope="session")
def small_model():
    """SmolLM2-135M, downloaded and converted into the user's cache as any model is."""
    return Model.load(SMALL_MODEL)


def write_tiny_model(folder, *, shards=1, dtype=ml_dtypes.bfloat16, seed=0, **changes):
    """Save a model of random weights, laid out as the hub's are."""
    config = TINY | changes
    folder.mkdir(exist_ok=True)
    (folder / "config.json").write_text(json.dumps(config))
    _tokenizer().save(str(folder / "tokenizer.json"))
    random = np.random.default_rng(seed)
    tensors = [
        (
            name,
            (random.normal(size=shape) * shape[-1] ** -0.5 * (1 + 3 * (len(shape) == 1)) + ("norm" in name)),
        )
        for name, shape in _shapes(config)
    ]
    for shard in range(shards):
        name = "model" if shards == 1 else f"model-{shard + 1:05}-of-{shards:05}"
        save_file(
            {key: value.astype(dtype) for key, value in tensors[shard::shards]},
            folder / f"{name}.safetensors",
        )
    return str(folder)


def _shapes(config):
    hidden, inner, heads = config["hidden_size"], config["intermediate_size"], config["num_attention_heads"]
    features = config.get("head_dim", hidden // heads)
    keys = config.get("num_key_value_heads", heads) * features
    yield "model.embed_tokens.weight", (config["vocab_size"], hidden)
    yield "model.norm.weight", (hidden,)
    if not config.get("tie_word_embeddings"):
        yield "lm_head.weight", (config["vocab_size"], hidden)
    for number in range(config["num_hidden_layers"]):
        layer = f"model.layers.{number}"
        for name, size in ("q", heads * features), ("k", keys), ("v", keys):
            yield f"{layer}.self_attn.{name}_proj.weight", (size, hidden)
            if config["model_type"] == "qwen2":
                yield f"{layer}.self_attn.{name}_proj.bias", (size,)
        yield f"{layer}.self_attn.o_proj.weight", (hidden, heads * features)
        yield f"{layer}.mlp.gate_proj.weight", (inner, hidden)
        yield f"{layer}.mlp.up_proj.weight", (inner, hidden)
        yield f"{layer}.mlp.down_proj.weight", (hidden, inner)
        yield f"{layer}.input_layernorm.weight", (hidden,)
        yield f"{layer}.post_attention_layernorm.weight", (hidden,)


def _tokenizer():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    alphabet = pre_tokenizers.ByteLevel.alphabet()
    trainer = trainers.BpeTrainer(
        vocab_size=300, special_tokens=["<s>"], initial_alphabet=alphabet, show_progress=False
    )
    tokenizer.train_from_iterator([CHAT], trainer)
    tokenizer.post_processor = processors.TemplateProcessing(single="<s> $A", special_tokens=[("<s>", 0)])
    return tokenizer
