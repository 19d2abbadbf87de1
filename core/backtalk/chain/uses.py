"""The messages that use a word or a phrase: all of them, or a fair sample."""

from collections.abc import Sequence
from itertools import pairwise
from random import Random
from typing import NamedTuple

from backtalk.chain.chain import Bag, Chain, tagged
from backtalk.chain.excerpt import Excerpt
from backtalk.chain.indexes import TAGGED, numbers_in

MOST_PAGES = 200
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
        excerpt, _ = await _some_of(chain, set(numbers_in(bag.entries)))
        seen = len(excerpt.occurrences(phrase))
        return Sample(excerpt, max(bag.size / seen, 1) if seen else 1)
    suspects, looked_at = await _suspects(chain, phrase)
    excerpt, read = await _some_of(chain, suspects)
    return Sample(excerpt, 1 / (looked_at * read))


async def _suspects(chain: Chain, phrase: Sequence[bytes]) -> tuple[set[int], float]:
    """The messages that may hold a phrase's rarest pairs, and the share of the chain that was looked at."""
    pairs = sorted(set(pairwise(phrase)))
    sizes = [bag.size for bag, _ in await chain.pair_bags(pairs, pages=0)]
    rarest_pairs = [pair for _, pair in sorted(zip(sizes, pairs, strict=True))[:MOST_PAIRS]]
    (rarest, tag), *others = await chain.pair_bags(rarest_pairs, MOST_PAGES, Random(0))
    whole = [tagged(bag, its_tag) for bag, its_tag in others if _share_read(bag) == 1]
    return set(tagged(rarest, tag)).intersection(*whole), _share_read(rarest)


def _share_read(bag: Bag) -> float:
    return len(bag.entries) / TAGGED.size / bag.size if bag.size else 1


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
