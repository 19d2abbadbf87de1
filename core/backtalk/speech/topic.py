"""What a prompt is about: its telling words, and the messages that share them."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from heapq import nlargest
from math import log
from random import Random
from typing import Self

from backtalk.chain import contents
from backtalk.chain.chain import Chain
from backtalk.chain.excerpt import Excerpt
from backtalk.chain.indexes import numbers_in

LOOKED_UP = 48
"""Of a long prompt, only the longest words are considered."""
TELLING = 8
PAGES = 2
"""How much of a common word's bag is sampled."""
RELATED = 200
STRAY_COST = 0.08


@dataclass
class Topic:
    weights: dict[bytes, float]
    """Each known word's share of the topic, by its rarity in the channel. The most telling come first."""
    related: Excerpt
    """The messages with the most of that weight, best first."""
    strays: set[bytes]
    """Words that just one of those messages has. They are the ones that change the subject."""

    @classmethod
    async def of(cls, chain: Chain, prompt: Sequence[bytes], rng: Random) -> Self:
        words = nlargest(LOOKED_UP, dict.fromkeys(prompt), key=len)
        messages, bags = await chain.bags("words", words, PAGES, rng)
        known = sorted((bag, word) for bag, word in zip(bags, words, strict=True) if bag.size)
        rarities = {word: log(1 + messages / bag.size) ** 2 for bag, word in known}
        total = sum(rarities.values())
        weights = {word: rarity / total for word, rarity in rarities.items()}

        relevance: dict[int, float] = defaultdict(float)
        for bag, word in known[:TELLING]:
            weight = weights[word]
            for number in set(numbers_in(bag.entries)):
                relevance[number] += weight
        related = sorted(relevance, key=relevance.__getitem__, reverse=True)[:RELATED]
        excerpt = await contents.excerpt(chain, related)
        strays = {word for word, count in Counter(excerpt.words).items() if count == 1} - weights.keys()
        return cls(weights, excerpt, strays)

    def key_words(self) -> set[bytes]:
        """A sentence without any of these has missed the point."""
        heaviest = max(self.weights.values(), default=0)
        return {word for word, weight in self.weights.items() if weight >= heaviest / 2}

    def aptness(self, words: Sequence[bytes]) -> float:
        """How much of the topic a sentence covers, less a little for its length and for straying."""
        covered = sum([self.weights[word] for word in self.weights.keys() & words])
        return covered / wordiness(len(words)) / (1 + STRAY_COST * len(self.strays.intersection(words)))


@cache
def wordiness(length: int) -> float:
    return float(max(length, 8) ** 0.3)
