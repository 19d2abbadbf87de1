"""How a channel writes, judged from a sample. It stands in for a grammar, in any language."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from math import log
from random import Random
from statistics import median
from typing import Self

from backtalk.chain import contents, usage
from backtalk.chain.chain import Chain
from backtalk.speech.lines import CLAUSE, Line, lines_in
from backtalk.speech.vocabulary import Vocabulary, Words, edges

SAMPLE_MESSAGES = 1_000
SAMPLE_BYTES = 60_000
YOUNG = 500
"""With fewer messages than this, few phrases have been said by several people."""
RECENT_LINES = 12
"""Someone who wrote none of this many lines is starting a conversation."""
COMMON = 10
WEIGHED = 300
RARE = 2.0
"""The `telling` of a word that is seen too seldom to judge."""
GREETING = 0.3
"""The `starting` of a word that may be a greeting."""


@dataclass
class Habits:
    """Like the vocabulary, it holds words as hashes only."""

    vocabulary: Vocabulary
    size: int
    length: float
    """The usual number of words in a sentence."""
    telling: dict[int, float]
    """For common words, how much they say about a message's subject."""
    starting: dict[int, float]
    """For common first words, the log of how much likelier they are to start a conversation than most."""
    openers: dict[int, float]
    """How usual each short opening clause is, such as "oh nice", up to 1."""
    social: set[int]
    """Words that are mostly said first or by themselves, as thanks and greetings are."""

    @classmethod
    async def of(cls, chain: Chain, size: int) -> Self:
        stored = await contents.sample(chain, SAMPLE_MESSAGES, SAMPLE_BYTES, Random(0))
        sample = [record for _, record in stored]
        counts = Counter(b"".join([record.words for record in sample]).split())
        spoken = Counter(record.author for record in sample)
        people = await contents.plain_names(await contents.people(chain, spoken))
        vocabulary = Vocabulary.of(counts, spoken, people)
        lines = lines_in(sample, vocabulary, 3 * SAMPLE_MESSAGES // 2)

        sentences = [line for line in lines if len(line.words) > 2]
        starting, openers = _starting(lines), _openers(lines)
        alone = Counter(word for opener in openers.elements() for word in opener)
        social = {word for word, count in alone.items() if count >= 0.15 * counts[word]}
        first = Counter(line.words[clause.start()] for line in lines for clause in CLAUSE.finditer(line.gaps))
        social |= {word for word, count in first.items() if count > 2 and count > 0.7 * counts[word]}
        vocabulary.interjections = {hash(word) for word in social if (word,) in openers}
        vocabulary.asking = _asking(sentences)
        _note_places(vocabulary, lines, counts, first)
        most = max(openers.values(), default=1)
        return cls(
            vocabulary,
            size=size,
            length=median([len(line.words) for line in sentences] or [8]),
            telling=await _telling(chain, counts),
            starting=starting,
            openers={hash(opener): log(1 + count) / log(1 + most) for opener, count in openers.items()},
            social=set(map(hash, social)),
        )

    @property
    def is_young(self) -> bool:
        return self.size < YOUNG

    def without_pleasantries(self, words: Words) -> list[bytes]:
        return [word for word in words if hash(word) not in self.social]

    def starts_talk(self, words: Words) -> float:
        return self.starting.get(hash(words[0]), 0)

    def is_greeting(self, words: Words) -> bool:
        return bool(words) and self.starts_talk(words) > GREETING


async def _telling(chain: Chain, counts: Counter[bytes]) -> dict[int, float]:
    words = [word for word, _ in counts.most_common(WEIGHED)]
    used = await usage.of_words(chain, [word for word in words if counts[word] > 2], pages=1)
    return {hash(word): used[word].telling if word in used else RARE for word in words}


def _note_places(
    vocabulary: Vocabulary, lines: Sequence[Line], counts: Counter[bytes], first: Counter[bytes]
) -> None:
    last = Counter(line.words[-1] for line in lines)
    common = [(word, count) for word, count in counts.items() if count >= COMMON]
    vocabulary.subjects = {
        hash(word) for word, count in common if first[word] > 0.25 * count > 5 * last[word]
    }
    vocabulary.continuing = {hash(word) for word, count in common if first[word] < 0.12 * count}
    vocabulary.dangling = {hash(word) for word, count in common if last[word] < 0.03 * count}


def _asking(sentences: Sequence[Line]) -> set[int]:
    seen = Counter(edge for line in sentences for edge in edges(line.words))
    asked = Counter(edge for line in sentences if line.asks for edge in edges(line.words))
    return {edge for edge, count in asked.items() if count > 1 and count >= 0.45 * seen[edge]}


def _starting(lines: Sequence[Line]) -> dict[int, float]:
    latest: dict[str, int] = {}
    seen: Counter[bytes] = Counter()
    starts: Counter[bytes] = Counter()
    for at, line in enumerate(lines, RECENT_LINES):
        seen[line.words[0]] += 1
        starts[line.words[0]] += not line.addressed and at - latest.get(line.record.author, 0) >= RECENT_LINES
        latest[line.record.author] = at
    usual = (starts.total() + 1) / (len(lines) + 1)
    return {
        hash(word): log((starts[word] + 1) / (usual * count + 1)) for word, count in seen.items() if count > 1
    }


def _openers(lines: Sequence[Line]) -> Counter[Words]:
    """How many people have opened with each short clause, where there are several."""
    said = dict.fromkeys((line.opener, line.record.author) for line in lines if line.opener)
    return Counter(
        {opener: count for opener, count in Counter(opener for opener, _ in said).items() if count > 1}
    )
