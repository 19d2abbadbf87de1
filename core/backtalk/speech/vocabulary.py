"""Which of a channel's words are common, and where in a sentence they stand. It holds hashes only."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import repeat
from typing import Self

from backtalk.speech.names import Names
from backtalk.text.tokens import is_unspaced

Words = tuple[bytes, ...]

FRAME_WORDS = 160
"""This many of the commonest words carry the grammar."""
FAMILIAR_WORDS = 700
BLANK = "_"
"""The letter of every word that does not carry the grammar."""
UNSPACED_SAMPLE = 30

# A sample is too small to find these kinds of word. In a language that is not listed, replies do without.
CONNECTIVES = frozenset(
    """and but or so because cause und aber oder denn et mais ou donc pero y mas porque ma maar men ale
    и а но или""".encode().split()
)
"""Words that join two clauses."""
LEANING = CONNECTIVES.union(
    """if when which than for to as at in on of with from dass weil wenn als für mit von zu que se quando para
    de com если что чтобы когда который для на в с""".encode().split()
)
"""A sentence that opens with one of these often leans on what came before it."""
FIRST_PERSON = frozenset(
    "i i'm im i'll i've my me ich mein mir mich je j'ai moi yo mi eu meu я мне меня мой".encode().split()
)
LAUGHS = frozenset("lol lmao rofl xd ha hah haha hahaha hehe jaja mdr kkk rs ахах хаха 笑".encode().split())
AUXILIARIES = frozenset(b"am are is was were do does did can could will would should".split())
"""These open a question."""


@dataclass
class Vocabulary:
    letters: dict[int, str]
    """A letter of its own for each word that carries the grammar."""
    frequencies: dict[int, float]
    """How often each familiar word occurs, per message."""
    names: Names
    is_unspaced: bool

    # What follows is found by reading the sample's sentences, which takes all that is above.
    subjects: set[int] = field(default_factory=set)
    """Common words that mostly begin a clause, as "I" does."""
    continuing: set[int] = field(default_factory=set)
    """Common words that seldom begin a sentence."""
    dangling: set[int] = field(default_factory=set)
    """Common words that seldom end one."""

    @classmethod
    def of(cls, counts: Counter[bytes], messages: int, names: Names) -> Self:
        """From the count of each word in a sample of so many messages."""
        ranked = [(word, count) for word, count in counts.most_common(FAMILIAR_WORDS) if word not in names]
        return cls(
            {hash(word): chr(256 + at) for at, (word, count) in enumerate(ranked[:FRAME_WORDS]) if count > 2},
            {hash(word): count / messages for word, count in ranked},
            names,
            is_unspaced(b"".join([word for word, _ in ranked[:UNSPACED_SAMPLE]]).decode()),
        )

    def frequency(self, word: bytes) -> float:
        return min(self.frequencies.get(hash(word), 0.001), 0.9)

    def shape(self, words: Words) -> str:
        return "".join(map(self.letters.get, map(hash, words), repeat(BLANK)))
