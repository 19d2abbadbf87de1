"""Which of a channel's words are common, and which are people's names. Words are held as hashes only."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, field
from itertools import pairwise, repeat
from typing import Self

from backtalk.text.tokens import is_unspaced

Words = tuple[bytes, ...]

FRAME_WORDS = 160
"""This many of the commonest words carry the grammar."""
FAMILIAR_WORDS = 700
BLANK = "_"
"""The letter of every word that does not carry the grammar."""
LONGEST_NAME = 6
UNSPACED_SAMPLE = 30


@dataclass
class Vocabulary:
    letters: dict[int, str]
    """A letter of its own for each word that carries the grammar."""
    shares: dict[int, float]
    """How often each familiar word occurs, per message."""
    names: set[int]
    """Each as its folded words, with spaces between."""
    name_starts: set[int]
    """The first two words of the names that have several."""
    is_unspaced: bool

    # What follows is found by reading the sample's sentences, which takes all that is above.
    asking: set[int] = field(default_factory=set)
    """How questions begin and end, for those that are typed without their mark."""
    subjects: set[int] = field(default_factory=set)
    """Common words that mostly begin a clause, as "I" does."""
    interjections: set[int] = field(default_factory=set)
    """Words that are often a line's first clause, as "oh" is."""
    continuing: set[int] = field(default_factory=set)
    """Common words that seldom begin a sentence."""
    dangling: set[int] = field(default_factory=set)
    """Common words that seldom end one."""

    @classmethod
    def of(cls, counts: Counter[bytes], spoken: Counter[str], people: Iterable[tuple[str, str]]) -> Self:
        """From a sample's counts of each word and of each author's messages, and authors' plain names."""
        names = {
            name.encode()
            for author, name in people
            if len(name) > 2 or (len(name) > 1 and is_unspaced(name))
            if counts[name.encode()] <= 3 + 2 * spoken[author]  # Or else it is an ordinary word too.
        }
        messages = spoken.total()
        ranked = [(word, count) for word, count in counts.most_common(FAMILIAR_WORDS) if word not in names]
        return cls(
            {hash(word): chr(256 + at) for at, (word, count) in enumerate(ranked[:FRAME_WORDS]) if count > 2},
            {hash(word): count / messages for word, count in ranked},
            set(map(hash, names)),
            {hash(tuple(name.split()[:2])) for name in names if b" " in name},
            is_unspaced(b"".join([word for word, _ in ranked[:UNSPACED_SAMPLE]]).decode()),
        )

    def share(self, word: bytes) -> float:
        return min(self.shares.get(hash(word), 0.001), 0.9)

    def shape(self, words: Words) -> str:
        return "".join(map(self.letters.get, map(hash, words), repeat(BLANK)))

    def pauses_between(self, word: bytes, following: bytes) -> bool:
        """Whether there is a pause that was not typed, as in "oh i see"."""
        return hash(word) in self.interjections and hash(following) in self.subjects

    def names_in(self, words: Words) -> list[int]:
        """The places of the words that make up someone's name."""
        places = []
        if not self.names.isdisjoint(map(hash, words)):
            places = [at for at, word in enumerate(words) if hash(word) in self.names]
        if self.name_starts and not self.name_starts.isdisjoint(map(hash, pairwise(words))):
            for start, pair in enumerate(pairwise(words)):
                if hash(pair) in self.name_starts:
                    for end in range(start + 2, min(start + LONGEST_NAME, len(words)) + 1):
                        places += range(start, end) if hash(b" ".join(words[start:end])) in self.names else ()
        return places


def edges(words: Words) -> tuple[int, ...]:
    return hash(words[:1]), hash(words[:2]), hash((None, *words[-2:]))
