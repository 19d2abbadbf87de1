"""What some words are about: how much each one tells, and the messages that share them."""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from heapq import nlargest
from math import sqrt
from typing import Self

from backtalk.chain import forms, usage
from backtalk.chain.chain import Chain, within
from backtalk.chain.record import Stored
from backtalk.speech.habits import Habits
from backtalk.speech.lines import Line, lines_in
from backtalk.speech.material import READ_BYTES
from backtalk.speech.prompt import Prompt

LOOKED_UP, SEARCHED = 24, 6
"""How many of a prompt's longest words are weighed, and how many of the heaviest are searched for."""
PAGES = 3
"""How much of a common word's bag is read."""
RELATED, LEADS = 110, 28
"""How many messages on a topic are read, and how many of those are taken apart."""
FAINT = 0.3
"""The least weight of a topic that is taken from earlier lines."""


@dataclass
class Topic:
    weights: dict[bytes, float]
    """How much each known word tells."""
    numbers: dict[bytes, Sequence[int]]
    """The latest messages that hold each word."""
    is_borrowed: bool = False
    """Whether it comes from the lines before a prompt."""

    @classmethod
    async def of(cls, chain: Chain, words: Sequence[bytes]) -> Self:
        known = await usage.of_words(chain, nlargest(LOOKED_UP, dict.fromkeys(words), key=len), PAGES)
        weights = {
            word: one.telling * sqrt(one.rarity * min(len(word), 8)) / 5 for word, one in known.items()
        }
        return cls(weights, {word: one.numbers for word, one in known.items()})

    @classmethod
    async def of_prompt(cls, chain: Chain, prompt: Prompt, around: Sequence[Prompt], habits: Habits) -> Self:
        """The topic of a prompt or, if it has little of its own, of the words that recur before it."""
        vocabulary, words = habits.vocabulary, habits.without_pleasantries(prompt.words)
        known = await forms.known_forms(
            chain, [one for one in words if hash(one) not in vocabulary.frequencies], habits.endings
        )
        own = await cls.of(chain, [known.get(word, word) for word in words])
        if not (words or prompt.asks):
            return own
        stress = Counter(word for line in around for word in set(habits.without_pleasantries(line.words)))
        # Only the barest question takes up what the last line said in passing.
        passing = around[-1].words if around and prompt.asks and len(prompt.words) < 3 else ()
        other = await cls.of(chain, sorted(word for word in stress if stress[word] > 1 or word in passing))
        borrowed = {word: weight * min(stress[word] / 3, 1) ** 1.5 for word, weight in other.weights.items()}
        needed = max([FAINT, *[prompt.independence * weight for weight in own.weights.values()]])
        is_better = max(borrowed.values(), default=0) > needed
        return cls(borrowed, other.numbers, is_borrowed=True) if is_better else own

    async def lines(self, chain: Chain, habits: Habits) -> list[Line]:
        """The sentences and clauses that are most on the topic, short ones above all."""
        weights, vocabulary = normalised(self.weights), habits.vocabulary

        def coverage(words: Iterable[bytes]) -> float:
            return sum([weights[word] for word in weights.keys() & words])

        related = within([record for _, record in await self.related(chain, RELATED)], 2 * READ_BYTES)
        best = nlargest(LEADS, related, key=lambda one: coverage(one.words.split()) - len(one.words) / 1000)
        lines = [line for line in lines_in(within(best, READ_BYTES), vocabulary) if coverage(line.words)]
        return [one for line in lines for one in (line, *line.parts(vocabulary)) if coverage(one.words)]

    async def related(self, chain: Chain, count: int) -> list[Stored]:
        """The messages that have the most of the weight, best first."""
        relevance: dict[int, float] = defaultdict(float)
        for word in nlargest(SEARCHED, self.weights, self.weights.__getitem__):
            for number in set(self.numbers[word]):
                relevance[number] += self.weights[word]
        return await chain.skim(sorted(relevance, key=relevance.__getitem__, reverse=True)[:count])


def normalised(weights: Mapping[bytes, float]) -> dict[bytes, float]:
    """Weights that add up to 1, heaviest first."""
    total = sum(weights.values())
    return {word: weights[word] / total for word in sorted(weights, key=weights.__getitem__, reverse=True)}
