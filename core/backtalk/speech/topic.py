"""What a prompt is about: its telling words, and the messages that share them."""

from collections import Counter
from dataclasses import dataclass, field
from heapq import nlargest
from math import log
from random import Random
from typing import Self

from backtalk.chain import census
from backtalk.chain.chain import Chain
from backtalk.chain.excerpt import Excerpt
from backtalk.chain.indexes import numbers_in

LOOKED_UP = 64
TELLING = 8
PAGES = 3
RELATED = 100


@dataclass
class Topic:
    prompt: list[bytes] = field(default_factory=list)
    weights: dict[bytes, float] = field(default_factory=dict)
    """Each known word's share of the topic, by its rarity in the channel. The most telling come first."""
    related: Excerpt = field(default_factory=lambda: Excerpt([]))

    @classmethod
    async def of(cls, chain: Chain, prompt: list[bytes], rng: Random) -> Self:
        words = nlargest(LOOKED_UP, dict.fromkeys(prompt), key=len)
        messages, bags = await chain.bags("words", words, PAGES, rng)
        known = sorted((bag, word) for bag, word in zip(bags, words, strict=True) if bag.size)
        rarities = {word: log(1 + messages / bag.size) ** 2 for bag, word in known}
        total = sum(rarities.values())
        weights = {word: rarity / total for word, rarity in rarities.items()}

        relevance: Counter[int] = Counter()
        for bag, word in known[:TELLING]:
            for number in set(numbers_in(bag.entries)):
                relevance[number] += weights[word]  # type: ignore[assignment]
        return cls(prompt, weights, await census.excerpt(chain, dict(relevance.most_common(RELATED))))

    def coverage(self, words: list[bytes]) -> float:
        return sum([self.weights[word] for word in self.weights.keys() & words])
