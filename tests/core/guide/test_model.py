"""The converted model computes what the published one does."""

from pathlib import Path

import numpy as np
import pytest
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from backtalk.guide.model import SPARE_SLOTS, Model
from tests.core.guide import models
from tests.core.guide.models import CHAT, SMALL_MODEL, write_tiny_model
from tests.core.guide.reference import divergence, log_probabilities

small_model = models.small_model

SHAPES = {
    "plain": {},
    "tied, with shared keys": {"tie_word_embeddings": True, "num_key_value_heads": 2, "rope_theta": 50},
    "sharded, of odd sizes": {
        "shards": 3,
        "dtype": np.float16,
        "hidden_size": 72,
        "head_dim": 32,
        "intermediate_size": 101,
        "vocab_size": 4099,
    },
    "qwen2": {
        "model_type": "qwen2",
        "dtype": np.float32,
        "num_key_value_heads": 1,
        "rope_parameters": {"rope_type": "default", "rope_theta": 200},
    },
}


def read(tree, tokens, parent=-1, wanted=None):
    return tree.add(tokens, [parent, *range(len(tree), len(tree) + len(tokens) - 1)], wanted).likely


def assert_close(expected, actual):
    """Rounding to 8 bits magnifies the last digit of a sum, so equal passes may differ a little."""
    assert expected.shape == actual.shape
    assert divergence(expected, actual).max() < 0.03


def test_a_real_model_agrees_with_the_reference(small_model):
    folder = Path(hf_hub_download(SMALL_MODEL, "model.safetensors")).parent
    (tokens,) = small_model.encode([CHAT])
    expected, actual = log_probabilities(folder, tokens), read(small_model.tree(), tokens)
    assert actual.dtype == np.float32
    assert np.exp(actual).sum(axis=1) == pytest.approx(1, abs=1e-3)
    # A text's first token is where attention rests. Its features are huge, and what follows it is rough.
    assert divergence(expected, actual)[1:].mean() < 0.01
    assert (expected.argmax(axis=1) == actual.argmax(axis=1)).mean() > 0.85


@pytest.mark.parametrize("shape", SHAPES)
def test_other_shapes_agree_with_the_reference(shape, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path / "cache"))
    folder = write_tiny_model(tmp_path / "model", **SHAPES[shape])
    model = Model.load(folder)
    (tokens,) = model.encode([CHAT * 3])
    assert model.opening == [0]
    assert 0 not in tokens
    assert len(tokens) > SPARE_SLOTS + 20  # So that the cache has to grow.
    tree = model.tree()
    actual = np.concatenate([read(tree, tokens[at : at + 7], at - 1) for at in range(0, len(tokens), 7)])
    assert divergence(log_probabilities(folder, tokens), actual).mean() < 0.003


@pytest.mark.parametrize("per_call", [1, 4, 100])
def test_a_token_sees_only_its_ancestors(small_model, per_call):
    texts = ["I'm so tired today", "I'm so happy for you", "what time is it", "I'm not sure"]
    paths = [tuple(tokens) for tokens in small_model.encode(texts)]
    nodes = sorted(
        {path[:end] for path in paths for end in range(1, len(path) + 1)}, key=lambda n: (len(n), n)
    )
    tokens = [node[-1] for node in nodes]
    parents = [nodes.index(node[:-1]) if node[:-1] else -1 for node in nodes]
    tree = small_model.tree()
    calls = [slice(at, at + per_call) for at in range(0, len(nodes), per_call)]
    rows = np.concatenate([tree.add(tokens[call], parents[call]).likely for call in calls])
    assert len(tree) == len(nodes)
    for path in paths:
        on_path = [nodes.index(path[: end + 1]) for end in range(len(path))]
        assert_close(read(small_model.tree(), path), rows[on_path])


@pytest.mark.parametrize("wanted", [[], [3], [4, 1, 1]])
def test_only_the_wanted_rows_are_returned(small_model, wanted):
    (tokens,) = small_model.encode(["you should go to bed"])
    whole, part = small_model.tree(), small_model.tree()
    np.testing.assert_allclose(read(part, tokens, wanted=wanted), read(whole, tokens)[wanted], atol=1e-3)
    np.testing.assert_array_equal(read(part, tokens, 4), read(whole, tokens, 4))


def test_a_copy_and_its_original_do_not_affect_each_other(small_model):
    preamble, secret, other = small_model.encode(["Friends chatting.", " My password is", " Good night all"])
    original, untouched = small_model.tree(), small_model.tree()
    read(original, preamble)
    read(untouched, preamble)
    last = len(preamble) - 1
    copy = original.copy()
    read(copy, secret, last)
    assert len(original) == len(preamble)
    read(original, other, last)
    read(untouched, secret, last)
    np.testing.assert_array_equal(
        read(copy, other, len(copy) - 1), read(untouched, other, len(untouched) - 1)
    )


@pytest.mark.parametrize(("tokens", "parents"), [([5], [0]), ([5], [-2]), ([-1], [-1]), ([10**6], [-1])])
def test_a_bad_node_is_refused_and_adds_nothing(small_model, tokens, parents):
    tree = small_model.tree()
    with pytest.raises(ValueError, match="a known token and an earlier parent"):
        tree.add(tokens, parents)
    assert tree.add([], []).likely.shape == (0, 49152)
    assert len(tree) == 0


def test_text_is_encoded_as_published_but_never_as_a_special_token(small_model):
    published = Tokenizer.from_file(hf_hub_download(SMALL_MODEL, "tokenizer.json"))
    texts = [CHAT, "", " naïve 🙂 日本語 12345"]
    assert small_model.encode(texts) == [published.encode(text).ids for text in texts]
    (spelled,) = small_model.encode(["<|endoftext|>"])
    assert published.decode(spelled, skip_special_tokens=True) == "<|endoftext|>"
    assert small_model.encode(["half \ud83d"]) == small_model.encode(["half ?"])
    assert small_model.opening == []
