"""What can be counted in replies without reading them. A model judges the topic."""

import os
import re
from collections.abc import Collection, Sequence
from functools import cache
from pathlib import Path
from statistics import fmean
from string import punctuation
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from benchmarks import peers
from benchmarks.driver import driver
from benchmarks.measuring import Line, spread, table

MODEL = "Xenova/all-MiniLM-L6-v2"
LEARNED = 20_000
PROMPTS = 200
NEAREST = 5
FACE = re.compile(r"[:;]-?[()]")
ADDRESS = re.compile(r"(?<!\w)(@\w)|^([^\s:,]+) ?[:,] |, ([^\s,]+?)[.!?]*$")


def words(text: str) -> list[str]:
    """Plain splitting, so that Backtalk is not judged by its own tokenizer."""
    return [word.strip(punctuation) or word for word in text.lower().split()]


def later_prompts(lines: Sequence[Line]) -> list[str]:
    later = dict.fromkeys(line["text"] for line in lines[LEARNED : 2 * LEARNED])
    return spread([text for text in later if 3 <= len(text.split()) <= 60 and text[0] != "!"], PROMPTS)


@cache
def _embedder() -> tuple[Tokenizer, Any]:
    os.environ["ORT_DISABLE_TELEMETRY"] = "1"
    from onnxruntime import InferenceSession

    tokenizer = Tokenizer.from_file(hf_hub_download(MODEL, "tokenizer.json"))
    tokenizer.enable_padding()
    tokenizer.enable_truncation(128)
    return tokenizer, InferenceSession(hf_hub_download(MODEL, "onnx/model.onnx"))


def embed(texts: Sequence[str]) -> np.ndarray:
    tokenizer, session = _embedder()
    encoded = tokenizer.encode_batch(list(texts))
    ids, mask = np.array([one.ids for one in encoded]), np.array([one.attention_mask for one in encoded])
    states = session.run(None, {"input_ids": ids, "attention_mask": mask, "token_type_ids": 0 * ids})[0]
    pooled = (states * mask[..., None]).sum(axis=1)
    return pooled / np.linalg.norm(pooled, axis=1, keepdims=True)


def on_topic(prompts: Sequence[str], replies: Sequence[str]) -> np.ndarray:
    similarity = embed(replies) @ embed(prompts).T
    return (similarity > similarity.diagonal()[:, None]).sum(axis=1) < NEAREST


def fresh(reply: str, sources: str) -> bool:
    said = words(reply)
    run = min(15, round(0.7 * len(said))) + 1
    return not any(f" {' '.join(said[at : at + run])} " in sources for at in range(len(said) - run + 1))


def well_formed(reply: str) -> bool:
    text = FACE.sub("", reply)
    paired = all(text.count(left) == text.count(right) for left, right in ("()", "[]", "{}", "“”"))
    return 3 <= len(reply.split()) <= 30 and paired and not any(text.count(mark) % 2 for mark in '"`')


def echoes(prompt: str, reply: str) -> bool:
    """Whether a reply holds most of its prompt in a row, or is mostly a piece of it."""
    asked, said = f" {' '.join(words(prompt))} ", f" {' '.join(words(reply))} "
    if min(len(words(prompt)), len(words(reply))) < 3:
        return asked == said
    return not (fresh(prompt, said) and fresh(reply, asked))


def addresses_someone(reply: str, authors: Collection[str]) -> bool:
    """Whether a reply mentions anyone, or opens or closes with an author's name and a mark."""
    return any(
        mention or (first or last).lower() in authors for mention, first, last in ADDRESS.findall(reply)
    )


def slips(learned: Sequence[Line], prompts: Sequence[str], replies: Sequence[str]) -> list[float]:
    """The shares that echo their prompt, and that address someone who is not there."""
    authors = {line["author"].lower() for line in learned}
    return [
        fmean(map(echoes, prompts, replies)),
        fmean(addresses_someone(reply, authors) for reply in replies),
    ]


def judge(learned: Sequence[Line], prompts: Sequence[str], replies: Sequence[str]) -> list[float]:
    """The shares that are good, on topic, fresh and well formed."""
    sources = "\n".join(f" {' '.join(words(line['text']))} " for line in learned)
    tests = np.array(
        [
            on_topic(prompts, replies),
            [
                bool(reply) and fresh(reply, sources) and fresh(reply, f" {' '.join(words(prompt))} ")
                for prompt, reply in zip(prompts, replies, strict=True)
            ],
            [well_formed(reply) for reply in replies],
        ]
    )
    return [tests.all(axis=0).mean(), *tests.mean(axis=1)]


async def run(lines: Sequence[Line]) -> str:
    learned, prompts = lines[:LEARNED], later_prompts(lines)
    async with driver() as bot:
        await bot.teach(learned)
        replies = {"Backtalk": [await bot.answer(prompt) for prompt in prompts]}
    with TemporaryDirectory() as folder:
        brain, _ = peers.cobe_from(learned, Path(folder))
        replies["cobe"] = [brain.reply(prompt) for prompt in prompts]
        model = peers.markovify_from(learned)
        replies["markovify"] = [model.make_sentence() or "" for _ in prompts]
    return table(
        ("Replies", "Good", "On topic", "Fresh", "Well formed", "Echoes", "Absent names"),
        *(
            (
                name,
                *(f"{share:.0%}" for share in judge(learned, prompts, said) + slips(learned, prompts, said)),
            )
            for name, said in replies.items()
        ),
    )
