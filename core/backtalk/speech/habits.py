"""How a channel writes, judged from a sample. It stands in for a grammar, in any language."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from random import Random
from statistics import median
from typing import Self

from cachetools import TTLCache

from backtalk.chain import contents, forms, usage
from backtalk.chain.chain import Chain
from backtalk.speech.lines import CLAUSE, Line, lines_in
from backtalk.speech.names import Names
from backtalk.speech.vocabulary import Vocabulary, Words

SAMPLE_MESSAGES, SAMPLE_BYTES = 1_000, 60_000
COMMON, WEIGHED, INFLECTED = 10, 300, 1_500
"""The least count of a common word; how many of the commonest words have their `telling` looked up; and how
many words are searched for endings.
"""
RARE = 2.0
"""The `telling` of a word that is seen too seldom to judge."""
DRIFT = 0.05
"""Habits are judged afresh once the chain has grown or shrunk by this share."""
KEPT_SECONDS, KEPT_WORDS = 600, 400_000
"""How long they are kept, and how many familiar words all channels may hold together: about 60 MB."""


@dataclass
class Habits:
    """A channel's word statistics. Words are held as hashes, so that no erased text stays here."""

    vocabulary: Vocabulary
    size: int
    length: float
    """The usual number of words in a sentence."""
    tellings: dict[int, float]
    """For common words, how much they say about a message's subject."""
    endings: list[bytes]
    """The endings that most often make one word here into another, as "s" and "ing" do."""
    social: set[int]
    """Words that are mostly said first, as thanks and greetings are."""

    @classmethod
    async def of(cls, chain: Chain) -> "Habits":
        """A chain's habits, as they were judged in the last few minutes."""
        size, habits = await chain.size(), KEPT.get(chain.keys.room)
        if not habits or abs(size - habits.size) > DRIFT * size:
            habits = KEPT[chain.keys.room] = await cls._judged(chain, size)
        return habits

    @classmethod
    async def _judged(cls, chain: Chain, size: int) -> Self:
        stored = await contents.sample(chain, SAMPLE_MESSAGES, SAMPLE_BYTES, Random(0))
        sample = [record for _, record in stored]
        counts = Counter(b"".join([record.words for record in sample]).split())
        vocabulary = Vocabulary.of(counts, len(sample), await Names.of(chain, sample, counts))
        lines = lines_in(sample, vocabulary, 3 * SAMPLE_MESSAGES // 2)
        first = Counter(line.words[clause.start()] for line in lines for clause in CLAUSE.finditer(line.gaps))
        _note_places(vocabulary, lines, counts, first)
        return cls(
            vocabulary,
            size=size,
            length=median([len(line.words) for line in lines if len(line.words) > 2] or [8]),
            tellings=await _telling(chain, counts),
            endings=forms.usual_endings(islice(counts, INFLECTED)),
            social={hash(word) for word, count in first.items() if count > 2 and count > 0.7 * counts[word]},
        )

    def telling(self, word: bytes) -> float:
        """About how much a word says about a message's subject, up to `RARE`."""
        key = hash(word)
        return self.tellings.get(key, 1 if key in self.vocabulary.frequencies else RARE)

    def without_pleasantries(self, words: Words) -> list[bytes]:
        return [word for word in words if hash(word) not in self.social]


KEPT: TTLCache[str, Habits] = TTLCache(
    KEPT_WORDS,
    KEPT_SECONDS,
    getsizeof=lambda habits: (
        10 + len(habits.vocabulary.frequencies) + len(habits.vocabulary.names.digests) // 3
    ),
)


async def _telling(chain: Chain, counts: Counter[bytes]) -> dict[int, float]:
    words = [word for word, _ in counts.most_common(WEIGHED)]
    used = await usage.of_words(chain, [word for word in words if counts[word] > 2], pages=1)
    return {hash(word): min(used[word].telling, RARE) if word in used else RARE for word in words}


def _note_places(
    vocabulary: Vocabulary, lines: Sequence[Line], counts: Counter[bytes], first: Counter[bytes]
) -> None:
    """Fill in which common words tend to begin a clause, and which seldom begin or end a sentence."""
    last = Counter(line.words[-1] for line in lines)
    common = [(word, count) for word, count in counts.items() if count >= COMMON]
    vocabulary.subjects = {
        hash(word) for word, count in common if first[word] > 0.25 * count > 5 * last[word]
    }
    vocabulary.continuing = {hash(word) for word, count in common if first[word] < 0.12 * count}
    vocabulary.dangling = {hash(word) for word, count in common if last[word] < 0.03 * count}
