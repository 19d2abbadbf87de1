"""Which of a channel's words are people's names. They are held as digests only."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from backtalk.chain import contents
from backtalk.chain.chain import Chain
from backtalk.chain.indexes import START
from backtalk.chain.names import name_digest
from backtalk.chain.record import Record
from backtalk.text.tokens import is_unspaced

MOST_WORDS = 6
ORDINARY = 0.05
"""A word that is inside this share of all messages is no name, whoever has gone by it."""


@dataclass
class Names:
    digests: set[int]
    """Of each name, and of the first two words and a space if it has several."""
    have_spaces: bool

    @classmethod
    async def of(cls, chain: Chain, sample: Sequence[Record], counts: Counter[bytes]) -> Self:
        """The names of authors, past and present, given a sample of messages and the counts of its words.

        Whatever is a name while its author is present stays one after they are forgotten.
        """
        spoken = Counter(record.author for record in sample)
        present = [
            name.encode()
            for author, name in await contents.plain_names(await contents.people(chain, spoken))
            if counts[name.encode()] <= 3 + 2 * spoken[author]  # Or else it is an ordinary word too.
        ]
        starts = [b"%b %b " % tuple(name.split()[:2]) for name in present if b" " in name]
        former = await contents.former_names(chain)

        said = b"".join([record.words for record in sample]).split(b" ")
        inside = Counter(word for before, word in pairwise(said) if before != START)
        ordinary = [
            word
            for word in counts
            if inside[word] > 3 + ORDINARY * len(sample) or len(text := word.decode()) < 3 - is_unspaced(text)
        ]
        digests = {*map(name_digest, present + starts), *former}.difference(map(name_digest, ordinary))
        return cls(digests, have_spaces=bool(starts or former))

    def __contains__(self, word: bytes) -> bool:
        return name_digest(word) in self.digests

    def places_in(self, words: Sequence[bytes]) -> list[int]:
        """The places of the words that make up someone's name."""
        digests, places = self.digests, []
        if not digests.isdisjoint(map(name_digest, words)):
            places = [at for at, digest in enumerate(map(name_digest, words)) if digest in digests]
        if self.have_spaces and not digests.isdisjoint(_starts(words)):
            for start in [at for at, digest in enumerate(_starts(words)) if digest in digests]:
                for end in range(start + 2, min(start + MOST_WORDS, len(words)) + 1):
                    places += range(start, end) if name_digest(b" ".join(words[start:end])) in digests else ()
        return places


def _starts(words: Sequence[bytes]) -> Iterator[int]:
    """The digest of each two words in a row, as the start of a longer name."""
    return map(name_digest, map(b"%b %b ".__mod__, pairwise(words)))
