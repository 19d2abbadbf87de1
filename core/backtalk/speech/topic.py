"""What some words are about: how much each one tells, and the messages that share them."""

from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from itertools import pairwise
from math import sqrt
from typing import Self

from backtalk.chain import usage
from backtalk.chain.chain import Chain
from backtalk.chain.record import Stored
from backtalk.speech.habits import Habits
from backtalk.speech.prompt import Prompt

LOOKED_UP = 24
"""Of a long prompt, only the longest words are considered."""
TELLING = 6
PAGES = 3
"""How much of a common word's or pair's bag is read."""
PAIR_SHARE = 0.4
FAINT = 0.3
LAST_WORD = 1.6
LED_UP_TO, LED_UP_TO_WHEN_YOUNG = 1.25, 3


@dataclass
class Topic:
    words: Sequence[bytes]
    weights: dict[bytes, float]
    """How much each known word tells."""
    numbers: dict[bytes, Sequence[int]]
    """The latest messages that hold each word."""
    is_borrowed: bool = False

    @classmethod
    async def of(cls, chain: Chain, words: Sequence[bytes]) -> Self:
        known = await usage.of_words(chain, nlargest(LOOKED_UP, dict.fromkeys(words), key=len), PAGES)
        weights = {
            word: used.telling * sqrt(used.rarity * min(len(word), 8)) / 5 for word, used in known.items()
        }
        return cls(words, weights, {word: used.numbers for word, used in known.items()})

    @classmethod
    async def of_prompt(cls, chain: Chain, prompt: Prompt, around: Sequence[Prompt], habits: Habits) -> Self:
        """The prompt's own topic, unless that is thin beside the words that recur around it."""
        own = await cls.of(chain, habits.without_pleasantries(prompt.words))
        _stress(own.weights, prompt.words, habits)
        if not (own.words or prompt.asks):
            return own
        stress = Counter(
            word for line in around for word in dict.fromkeys(habits.without_pleasantries(line.words))
        )
        # Only the barest question takes up what the last line said in passing.
        passing = around[-1].words if around and prompt.asks and len(prompt.words) < 3 else ()
        words = [word for word in stress if stress[word] > 1 or word in passing]
        other = await cls.of(chain, nlargest(LOOKED_UP, words, key=lambda word: (stress[word], len(word))))
        borrowed = {word: weight * min(stress[word] / 3, 1) ** 1.5 for word, weight in other.weights.items()}
        if max(borrowed.values(), default=0) > max(
            prompt.independence * max(own.weights.values(), default=0), FAINT
        ):
            return cls((), borrowed, other.numbers, is_borrowed=True)
        return own

    async def related(self, chain: Chain, count: int) -> list[Stored]:
        """The messages that have the most of the weight, best first. Words in a row count for more."""
        weights = self.weights
        pairs = {
            pair: PAIR_SHARE * (weights[pair[0]] + weights[pair[1]])
            for pair in pairwise(self.words)
            if pair[0] in weights and pair[1] in weights
        }
        telling = nlargest(TELLING, pairs, key=pairs.__getitem__)
        terms = [
            (weights[word], self.numbers[word])
            for word in nlargest(TELLING, weights, key=weights.__getitem__)
        ]
        terms += zip(map(pairs.__getitem__, telling), await chain.places(telling, PAGES), strict=True)
        relevance: dict[int, float] = defaultdict(float)
        for weight, numbers in terms:
            for number in set(numbers):
                relevance[number] += weight
        return await chain.skim(sorted(relevance, key=relevance.__getitem__, reverse=True)[:count])


def _stress(weights: dict[bytes, float], words: Sequence[bytes], habits: Habits) -> None:
    """Where a word stands tells too, as in "tell me about the goose"."""
    dangling, subjects = habits.vocabulary.dangling, habits.vocabulary.subjects
    led_up_to = {word: one for one, word in pairwise(words) if hash(one) in dangling and word in weights}
    for word, one in led_up_to.items():
        if hash(one) not in subjects:
            weights[word] *= LED_UP_TO_WHEN_YOUNG if habits.is_young else LED_UP_TO
    if words and (last := words[-1]) in weights:
        # In a young channel most words are rare, and its pet subject is not.
        if habits.is_young and last in led_up_to and hash(last) not in dangling | subjects:
            weights[last] = max(weights.values())
        weights[last] *= LAST_WORD


def shares(weights: Mapping[bytes, float]) -> dict[bytes, float]:
    """Weights that add up to 1, heaviest first."""
    total = sum(weights.values())
    return {word: weights[word] / total for word in sorted(weights, key=weights.__getitem__, reverse=True)}
