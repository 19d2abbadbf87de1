"""`indexes.text_entries` for many thousands of messages at once. Loading numpy pays only for those."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import chain, count, pairwise
from typing import Any

import numpy as np
from numpy.typing import NDArray

from backtalk.chain.indexes import MODULUS, PAIR_BAGS, SHORT, START, Entries

Array = NDArray[Any]

TEXTS_AT_ONCE = 50
TAGGED = np.dtype([("number", "<u4"), ("tag", "<u2")])


def text_entries(numbers: Sequence[int], texts: Sequence[bytes]) -> dict[str, Entries]:
    codes = defaultdict(count(1).__next__, {START: 0})
    words = np.fromiter(map(codes.__getitem__, chain.from_iterable(_words_of(texts))), np.uint32)
    owners = np.repeat(np.array(numbers, "<u4"), [text.count(b" ") for text in texts])
    vocabulary = list(codes)

    paired = np.flatnonzero((words[:-1] != codes[START]) & (words[1:] != codes[START]))
    tags, pair_bags = np.divmod(_hashes(vocabulary, words[paired], words[paired + 1]), PAIR_BAGS)
    tagged = np.empty(len(paired), TAGGED)
    tagged["number"], tagged["tag"] = owners[paired], tags

    used_words, word_entries = _grouped(words, owners)
    used_bags, pair_entries = _grouped(pair_bags, tagged)
    return {
        "words": ([vocabulary[code] for code in used_words], word_entries),
        "pairs": (list(map(SHORT.pack, used_bags)), pair_entries),
    }


def _words_of(texts: Sequence[bytes]) -> Iterator[list[bytes]]:
    """A few texts at a time, so that their words stay in the processor's cache."""
    for start in range(0, len(texts), TEXTS_AT_ONCE):
        yield b"".join(texts[start : start + TEXTS_AT_ONCE]).split(b" ")[:-1]


def _hashes(vocabulary: Sequence[bytes], firsts: Array, seconds: Array) -> Array:
    """A pair's hash is its bytes as a number: the first word and a space, shifted past the second."""
    alone = np.array([int.from_bytes(word) % MODULUS for word in vocabulary], np.int64)
    lengths = np.array(list(map(len, vocabulary)))
    shifts = np.array([pow(256, length, MODULUS) for length in range(lengths.max() + 1)], np.int64)[lengths]
    spaced = (alone * 256 + ord(" ")) % MODULUS
    return np.asarray((spaced[firsts] * shifts[seconds] + alone[seconds]) % MODULUS)


def _grouped(bags: Array, entries: Array) -> tuple[list[int], list[bytes]]:
    """The bags that occur, and the packed entries of each, in their order."""
    sizes = np.bincount(bags)
    used = np.flatnonzero(sizes)
    # Narrow types sort fastest.
    order = np.argsort(bags.astype(np.min_scalar_type(len(sizes))), kind="stable")
    packed, ends = entries.take(order).tobytes(), np.cumsum(sizes[used]) * entries.itemsize
    return used.tolist(), [packed[start:end] for start, end in pairwise([0, *ends.tolist()])]
