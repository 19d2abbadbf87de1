"""Where a sentence's pieces come from: the whole chain, or one author's latest messages."""

import asyncio
from collections.abc import Sequence
from dataclasses import dataclass
from random import Random
from typing import NamedTuple

from backtalk.chain.chain import Chain, within
from backtalk.chain.excerpt import Excerpt, Trail
from backtalk.chain.indexes import START
from backtalk.chain.record import Record, spaced
from backtalk.speech import copying
from backtalk.speech.vocabulary import Words

# These are in bytes of words.
READ_BYTES = 8_000
"""The most that one step of a search takes apart."""
SHORT_HALF = 36
LONGEST_PARTNER = 400

MOST_DRAWS = 40
"""The most messages that are drawn for one `Need`."""
PHRASE_SAMPLE = 100


class Need(NamedTuple):
    """The half that a splice lacks: a start that leads to a state, or an end that goes on from it."""

    state: Words
    is_start: bool

    def is_met_by(self, record: Record) -> bool:
        before, found, after = record.words.partition(spaced(self.state))
        half = before.rpartition(START)[2] if self.is_start else after.partition(START)[0]
        return bool(found) and 0 < len(half) <= SHORT_HALF and len(record.words) < LONGEST_PARTNER


@dataclass
class Everyone:
    """The whole chain, read from the store as it is needed."""

    chain: Chain
    rng: Random

    async def sample(self, phrase: Words, count: int) -> list[Record]:
        """Some messages that hold a phrase, which may be empty."""
        if len(phrase) > 1:
            records = [record for _, record in await self.chain.holding(phrase, count, rng=self.rng)]
        else:
            [records] = await self.chain.draw(
                [phrase or (START,)], pages=2, each=count, draws=count, rng=self.rng
            )
        return within(records, READ_BYTES)

    async def partners(self, needs: Sequence[Need], draws: int) -> list[Record]:
        """Messages that meet the needs. The draws are spent on the first ones."""
        states = [need.state for need in needs]
        drawn = await self.chain.draw(states, pages=1, each=MOST_DRAWS, draws=draws, rng=self.rng)
        met = [one for need, some in zip(needs, drawn, strict=False) for one in some if need.is_met_by(one)]
        return within(met, READ_BYTES)

    async def authors_of(self, words: Words) -> set[str]:
        """Some of the people who wrote a message of which these words would be a near-copy."""
        core = copying.core(words)
        suspects = await self.chain.holding(core, most=50, pages=3) if len(core) > 1 else []
        return {record.author for _, record in suspects if copying.copies(words, record.words)}

    async def walk(self, phrase: Words, order: int, walks: int) -> tuple[Excerpt, list[Trail]]:
        stored = await self.chain.holding(phrase, PHRASE_SAMPLE) if len(phrase) > 1 else []
        return await self.chain.walk(
            b" ".join(phrase) or START, order=order, walks=walks, rng=self.rng, among=stored
        )


@dataclass
class OneAuthor:
    """One person's latest messages, held in memory. Its methods are those of `Everyone`."""

    theirs: Excerpt
    rng: Random

    async def sample(self, phrase: Words, count: int) -> list[Record]:
        await asyncio.sleep(0)  # Nothing here waits for the store, so other channels need a turn.
        needle = spaced(phrase) if phrase else START
        found = [record for record in self.theirs.records if needle in record.words]
        return within(self.rng.sample(found, min(count, len(found))), READ_BYTES)

    async def partners(self, needs: Sequence[Need], draws: int) -> list[Record]:
        drawn: list[Record] = []
        for need in needs:
            if len(drawn) < draws:
                drawn += filter(need.is_met_by, await self.sample(need.state, MOST_DRAWS))
        return within(dict.fromkeys(drawn), READ_BYTES)

    async def authors_of(self, words: Words) -> set[str]:
        return {self.theirs.records[0].author} if copying.copies(words, self.theirs.text) else set()

    async def walk(self, phrase: Words, order: int, walks: int) -> tuple[Excerpt, list[Trail]]:
        return self.theirs, self.theirs.walk(
            b" ".join(phrase) or START, order=order, walks=walks, rng=self.rng
        )


Material = Everyone | OneAuthor
