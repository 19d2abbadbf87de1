"""How words are used in a channel, as far as the index alone can tell."""

from bisect import bisect_right
from collections.abc import Sequence
from dataclasses import dataclass
from math import exp, log
from operator import sub

from backtalk.chain.chain import Chain
from backtalk.chain.indexes import NUMBER, numbers_in

BURST = 15
"""A word that comes again within this many messages is being talked about."""
BURST_SAMPLE = 60


@dataclass
class Usage:
    count: int
    share: float
    """Occurrences per message."""
    entries: bytes
    """The newest of its bag. They stay packed, since most words need only the last few."""

    @property
    def numbers(self) -> Sequence[int]:
        """The latest messages that hold the word."""
        return numbers_in(self.entries)

    @property
    def rarity(self) -> float:
        return log(1 + 1 / self.share)

    @property
    def burstiness(self) -> float:
        """The share of its uses that come soon after another, beyond chance. Subjects come in bursts."""
        latest = numbers_in(self.entries[-BURST_SAMPLE * NUMBER.size :])
        gaps = sorted(filter(None, map(sub, latest[1:], latest)))
        by_chance = (1 - exp(-BURST * self.share)) * len(gaps)
        return max(bisect_right(gaps, BURST) + 0.6 - by_chance, 0) / (len(gaps) + 2)

    @property
    def telling(self) -> float:
        """A word tells more the rarer it is, and the more it comes in bursts."""
        doubt = 40 / (self.count / self.share + 100)  # A young channel is too short for bursts to show.
        return self.rarity * (0.05 + doubt + self.burstiness)


async def of_words(chain: Chain, words: Sequence[bytes], pages: int) -> dict[bytes, Usage]:
    """The usage of those of some words that are known, from the newest `pages` of their bags."""
    if not words:
        return {}
    messages, bags = await chain.bags("words", words, pages)
    return {
        word: Usage(bag.size, bag.size / messages, bag.entries)
        for word, bag in zip(words, bags, strict=True)
        if bag.size
    }
