"""What people wrote, one sentence at a time and without the name of whomever it was addressed to."""

import re
from collections.abc import Iterable, Iterator
from functools import lru_cache
from itertools import islice, pairwise
from typing import NamedTuple

from backtalk.chain.indexes import START
from backtalk.chain.record import Record
from backtalk.speech.vocabulary import CONNECTIVES, LEANING, Vocabulary, Words
from backtalk.text.marks import QUESTION_MARK
from backtalk.text.naming import is_predicate

# What the gap after a word is, as one character.
PLAIN, PAUSE, COLON, STOP, QUESTION, BRACKET = " ,:.?("
GAPS = (
    (QUESTION, re.compile(QUESTION_MARK)),
    (BRACKET, re.compile(r"[][(){}<>`\"“”=/\\|$「」（）]")),
    (STOP, re.compile(r"^(\.|!+)(\s|$)|[。！।]")),
    (COLON, re.compile(r":")),
    (PAUSE, re.compile(r"[,.!;…–—、，،]|-\s")),
)

# These are matched against a line's gaps.
SENTENCE = re.compile(r".{3,}?[.?]|.+")
"""A very short sentence stays with the next one."""
CLAUSE = re.compile(f"{PLAIN}*.")
PART = re.compile(r".*?[,.?]|.+")

MOST_LINES = 150
SHORTEST_PART = 3
LONGEST_ABBREVIATION = 3


class Line(NamedTuple):
    record: Record
    first: int
    """Its first word's place in the record."""
    words: Words
    gaps: str
    shape: str
    """One character for each word: its own if the word carries the grammar, or else `BLANK`."""
    addressed: bytes
    """The name of whom it was addressed to, which was cut from its words."""
    names: dict[int, bytes]
    """The words that name someone, by their place in the record. One that follows an @ keeps it."""

    @property
    def asks(self) -> bool:
        return QUESTION in self.gaps or self.words[-1].startswith(b"?")

    def cropped(self, start: int, end: int) -> "Line":
        gaps = self.gaps[start:end].removesuffix(PAUSE).ljust(len(self.words[start:end]))
        return self._replace(
            first=self.first + start, words=self.words[start:end], gaps=gaps, shape=self.shape[start:end]
        )

    def parts(self, vocabulary: Vocabulary) -> Iterator["Line"]:
        """Stretches that may pass for sentences: each clause, and what follows a "but" or an "if" in it."""
        gaps, words = list(self.gaps), self.words
        subjects = [
            at for at, word in enumerate(words) if hash(word) in vocabulary.subjects and word not in LEANING
        ]
        for at in subjects:
            if at > 1 and words[at - 1] in CONNECTIVES:
                gaps[at - 2] = PAUSE
        for part in PART.finditer("".join(gaps)):
            first, end = part.span()
            after_leaning = [at for at in subjects if first < at < end and words[at - 1] in LEANING]
            for start in {first + (words[first] in CONNECTIVES), *after_leaning}:
                if SHORTEST_PART * (1 + vocabulary.is_unspaced) <= end - start < len(words):
                    yield self.cropped(start, end)


def lines_in(records: Iterable[Record], vocabulary: Vocabulary, most: int = MOST_LINES) -> list[Line]:
    return list(islice((line for record in records for line in lines_of(record, vocabulary)), most))


def lines_of(record: Record, vocabulary: Vocabulary) -> Iterator[Line]:
    """A message's sentences."""
    words = tuple(record.words.split(b" ")[:-1])
    gaps = _gaps(record, words)
    names = _names(record, words, vocabulary)
    starts = [at for at, word in enumerate(words) if word == START] if START in record.words[1:] else [0]
    for start, end in pairwise([*starts, len(words)]):
        first, last = _without_address(words, gaps, names, start + 1, end, vocabulary)
        is_named_first = first > start + 1 or start + 1 in names
        addressed = words[start + 1] if is_named_first else words[last] if last < end else b""
        for sentence in SENTENCE.finditer(gaps, first, last):
            said = words[sentence.start() : sentence.end()]
            yield Line(record, sentence.start(), said, sentence[0], vocabulary.shape(said), addressed, names)


def _gaps(record: Record, words: Words) -> str:
    """The kind of gap after each word. A full stop after what may be an abbreviation counts as a pause."""
    gaps = "".join(map(_kind, record.gap_list())) if record.gaps else PLAIN * len(words)
    at = -1
    while (at := gaps.find(STOP, at + 1, -1)) >= 0:
        if words[at].isascii() and (len(words[at]) <= LONGEST_ABBREVIATION or b"." in words[at]):
            gaps = gaps[:at] + PAUSE + gaps[at + 1 :]
    return gaps


@lru_cache(1024)
def _kind(gap: str) -> str:
    return next((kind for kind, pattern in GAPS if pattern.search(gap)), PLAIN)


def _names(record: Record, words: Words, vocabulary: Vocabulary) -> dict[int, bytes]:
    names = {at: words[at] for at in vocabulary.names.places_in(words)}
    if "@" in record.gaps:
        following = enumerate(zip(record.gap_list(), words[1:], strict=False), 1)
        names |= {at: b"@" + word for at, (gap, word) in following if gap.endswith("@") and word != START}
    return names


def _without_address(
    words: Words, gaps: str, names: dict[int, bytes], start: int, end: int, vocabulary: Vocabulary
) -> tuple[int, int]:
    """The span of a line without the name that it addresses.

    A name is cut from `ann: text`, `ann text`, `text, ann` and `thanks ann`, but not from `ann is right`.
    """
    first, last = start, end
    while first < end and (first in names or (first > start and not words[first].strip(b",:-?"))):
        first += 1
    if first == start < end - 1 and gaps[start] != PLAIN:
        is_stranger = words[start].isascii() and hash(words[start]) not in vocabulary.frequencies
        first += gaps[start] == COLON or (gaps[start] == PAUSE and is_stranger)
    elif start < first < end and first - 1 in names and gaps[first - 1] == PLAIN:
        is_mention = names[start].startswith(b"@")
        following = hash(words[first])
        goes_on = following in vocabulary.continuing or is_predicate(*map(bytes.decode, words[first:end][:2]))
        if goes_on or not (
            is_mention or (following in vocabulary.frequencies and not vocabulary.is_unspaced)
        ):
            first = start
    while last > first and last - 1 in names:
        last -= 1
    is_part_of_sentence = last - first > 2 and gaps[last - 1] == PLAIN
    return first, end if is_part_of_sentence else last
