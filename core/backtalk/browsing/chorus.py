"""Talking from several chains. Each sentence comes from one of them, the one that suits it best."""

import asyncio
from collections import Counter
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass, replace
from heapq import nlargest
from math import log
from typing import NamedTuple, TypeVar

from backtalk.chain.chain import Chain
from backtalk.errors import NothingToSayError
from backtalk.speech.choosing import Choice
from backtalk.speech.request import Cue
from backtalk.speech.sentence import Sentence
from backtalk.speech.speaker import Speaker
from backtalk.text.wordlist import words_of

LOOKED_UP = 24
"""Of a long text, only the longest words are."""
MOST_TRIED = 4
"""How many chains may have nothing to say before the first one's reason is given."""

Said = TypeVar("Said")


class Knowledge(NamedTuple):
    """What one chain holds of some words, and of an author."""

    messages: int
    """The author's, if there is one."""
    uses: dict[bytes, int]
    """Of each word that it knows."""
    has_phrase: bool


@dataclass
class Chorus(Speaker):
    """A speaker that may draw on `others` besides its `chain`, under the same rules."""

    others: Sequence[Chain] = ()

    @property
    def chains(self) -> list[Chain]:
        return [self.chain, *self.others]

    async def remarks(self, seed: str = "", author: str | None = None, count: int = 1) -> list[Choice]:
        return await self._first(lambda one: Speaker.remarks(one, seed, author, count), seed, author)

    async def answers(self, question: Cue, count: int = 1) -> list[Choice]:
        return await self._first(lambda one: Speaker.answers(one, question, count), question.text)

    async def raw(self, seed: str = "", author: str | None = None, count: int = 1) -> list[Sentence]:
        if not self.others:
            return await super().raw(seed, author, count)
        walks = [await self._first(lambda one: one.raw(seed, author), seed, author) for _ in range(count)]
        return [sentence for [sentence] in walks]

    async def soloists(self, text: str = "", author: str | None = None) -> list["Chorus"]:
        """A speaker for each chain, best first.

        A chain is better if it holds the author, then the text as a phrase, and then its rarest words. Equals
        come in a random order, weighted by their uses of the rarest word, or else by their size.
        """
        if not self.others:
            return [self]
        words = words_of(text)
        known = await asyncio.gather(*(_knowledge(chain, words, author) for chain in self.chains))
        overall = sum((Counter(one.uses) for one in known), Counter[bytes]())

        def rank(one: Knowledge) -> tuple[bool, bool, float, float]:
            # The square lets one rare word outweigh several common ones.
            telling = sum(1 / log(1 + overall[word]) ** 2 for word in one.uses)
            weight = one.uses[min(one.uses, key=overall.__getitem__)] if one.uses else one.messages
            return bool(one.messages), one.has_phrase, telling, -self.rng.expovariate(weight or 1)

        ranks = dict(zip(self.chains, map(rank, known), strict=True))
        return list(map(self.soloist, sorted(ranks, key=ranks.__getitem__, reverse=True)))

    def soloist(self, chain: Chain) -> "Chorus":
        """The same speaker, with that chain alone."""

        async def refreshed() -> Speaker:
            now = await self.refreshed() if self.refreshed else self
            chains = now.chains if isinstance(now, Chorus) else ()
            return replace(now, chain=next((one for one in chains if one.keys == chain.keys), now.chain))

        return replace(self, chain=chain, others=(), refreshed=refreshed)

    async def _first(
        self, speak: Callable[[Speaker], Awaitable[Said]], text: str, author: str | None = None
    ) -> Said:
        reasons = []
        for one in (await self.soloists(text, author))[:MOST_TRIED]:
            try:
                return await speak(one)
            except NothingToSayError as reason:
                reasons.append(reason)
        raise reasons[0]


async def _knowledge(chain: Chain, words: Sequence[bytes], author: str | None) -> Knowledge:
    asked = nlargest(LOOKED_UP, dict.fromkeys(words), key=len)
    messages, bags = await chain.bags("words", asked, pages=0)
    uses = {word: bag.size for word, bag in zip(asked, bags, strict=True) if bag.size}
    if author is not None:
        _, [theirs] = await chain.bags("authors", [author.encode(errors="replace")], pages=0)
        messages = theirs.size
    may_have_phrase = len(words) > 1 and uses.keys() >= set(words)
    return Knowledge(messages, uses, may_have_phrase and bool(await chain.holding(words, 10)))
