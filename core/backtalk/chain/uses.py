"""The messages that use a word or a phrase: all of them, or a fair sample."""

from collections.abc import Sequence
from itertools import pairwise
from random import Random
from typing import NamedTuple

from backtalk.chain import indexes
from backtalk.chain.chain import Chain
from backtalk.chain.excerpt import Excerpt
from backtalk.chain.indexes import PAIR_BAGS, SHORT, TAGGED

MOST_PAGES = 100
MOST_PAIRS = 4
MOST_BYTES = 150_000
SLICE = 100


class Sample(NamedTuple):
    excerpt: Excerpt
    scale: float
    """How many uses each one in the excerpt stands for."""

    @property
    def is_whole(self) -> bool:
        return self.scale == 1


async def sample(chain: Chain, phrase: Sequence[bytes]) -> Sample:
    """The same sample each time, so that it changes only when the chain does."""
    if len(phrase) == 1:
        _, [bag] = await chain.bags("words", phrase, MOST_PAGES, Random(0))
        excerpt, _ = await _some_of(chain, set(indexes.numbers_in(bag.entries)))
        seen = len(excerpt.occurrences(phrase))
        return Sample(excerpt, max(bag.size / seen, 1) if seen else 1)
    suspects, looked_at = await _suspects(chain, phrase)
    excerpt, read = await _some_of(chain, suspects)
    return Sample(excerpt, 1 / (looked_at * read))


async def _suspects(chain: Chain, phrase: Sequence[bytes]) -> tuple[set[int], float]:
    """The messages that may hold a phrase's rarest pairs, and the share of the chain that was looked at."""
    places = sorted({indexes.place(b" ".join(pair), PAIR_BAGS) for pair in pairwise(phrase)})
    _, sizes = await chain.bags("pairs", [SHORT.pack(name) for _, name in places], pages=0)
    places = [place for _, place in sorted(zip(sizes, places, strict=True))[:MOST_PAIRS]]
    _, bags = await chain.bags("pairs", [SHORT.pack(name) for _, name in places], MOST_PAGES, Random(0))
    shares = [len(bag.entries) / TAGGED.size / bag.size if bag.size else 1 for bag in bags]
    rarest, *others = (
        {number for number, other in TAGGED.iter_unpack(bag.entries) if other == tag}
        for bag, (tag, _), share in zip(bags, places, shares, strict=True)
        if share == 1 or bag is bags[0]
    )
    return rarest.intersection(*others), shares[0]


async def _some_of(chain: Chain, numbers: set[int]) -> tuple[Excerpt, float]:
    """As many of some messages as fit, and their share. Their order is scattered, and new ones keep it."""
    scattered = sorted(numbers, key=lambda number: number * 0x9E3779B1 % 2**32)
    records, read, budget = [], 0, MOST_BYTES
    while read < len(scattered) and budget > 0:
        for _, record in await chain.fetch(scattered[read : read + SLICE]):
            records.append(record)
            budget -= len(record.words)
        read += SLICE
    return Excerpt(records), min(read / len(scattered), 1) if scattered else 1
