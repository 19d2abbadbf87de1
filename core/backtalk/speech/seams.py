"""How likely the grammar is to survive a change from one sentence to another.

A clause's frame is its common words, with a blank for each run of the others. The more alike two clauses are
around the words that they share, the better the start of one suits the end of the other. The weights are
rounded from a fit to model-labelled splices.
"""

import re
from functools import lru_cache
from itertools import takewhile
from math import exp, log1p
from operator import eq
from typing import NamedTuple, Self

import regex

from backtalk.speech.lines import PLAIN, Line
from backtalk.speech.vocabulary import BLANK, Vocabulary, Words
from backtalk.text.tokens import UNSPACED

EDGE = "|"
BLANKS = re.compile(f"{BLANK}{BLANK}+")
SURE = 3.5
"""The log odds that a seam between whole clauses is sound. No seam gets more."""

FIRMNESS = ((r"\p{Han}", 1 / 2), (r"\p{Hiragana}", 0.34), (r"\p{Katakana}", 1), (f"[{UNSPACED}]", 0.21))
"""In scripts without spaces, about how much of a word each character is. The first match counts."""


class Place(NamedTuple):
    """A state in a line, and the clause around it."""

    line: Line
    end: int
    shape: str
    gaps: str
    before: str
    """The frame of the clause, read backwards from the state."""
    after: str
    words_before: int
    words_after: int

    @classmethod
    def of(cls, line: Line, start: int, end: int) -> Self:
        shape, gaps = line.shape, line.gaps
        opening = len(gaps[:start].rstrip(PLAIN))
        closing = len(gaps) - len(gaps[end - 1 : -1].lstrip(PLAIN))
        before = BLANKS.sub(BLANK, shape[opening:start])[::-1] + EDGE
        after = BLANKS.sub(BLANK, shape[end:closing]) + EDGE
        return cls(
            line, end, shape[start:end], gaps[start : end - 1], before, after, start - opening, closing - end
        )


def _shared_words(head: Place, tail: Place) -> Words:
    """The state at a seam, and any words before it that the two lines also have in common."""
    ours, theirs, count = head.line.words, tail.line.words, len(head.shape)
    while count < min(head.end, tail.end) and ours[head.end - count - 1] == theirs[tail.end - count - 1]:
        count += 1
    return ours[head.end - count : head.end]


def soundness(head: Place, tail: Place, vocabulary: Vocabulary) -> float:
    """The chance that a splice is grammatical. It is 0 where the seam may be inside a word."""
    common = _shared_words(head, tail)
    if sum(map(_firmness, common)) < 1:
        return 0
    state = common[-len(head.shape) :]
    shared = len(common) - vocabulary.is_unspaced  # There, a word is a single character.
    odds = 0.4 * min(shared - 2, 2) if shared >= 2 else -0.8
    odds -= 1.2 * (head.gaps != tail.gaps)
    if head.before == tail.before == EDGE or head.after == tail.after == EDGE:
        odds += SURE
    else:
        odds += (
            1.9
            + 0.8 * (hash(state[0]) in vocabulary.subjects)
            + 0.5 * (hash(state[-1]) in vocabulary.dangling and tail.words_after <= 2)
            + 0.25 * (_agreement(head.before, tail.before) + _agreement(head.after, tail.after))
            - 0.75 * head.shape.endswith(BLANK)  # "hide the goose" and "the goose is running"
            - 0.3 * head.before.startswith(BLANK)
            - 0.35 * log1p(head.words_before)
            - 0.35 * abs(log1p(head.words_before) - log1p(tail.words_before))
            - 0.45 * abs(log1p(head.words_after) - log1p(tail.words_after))
            - 0.5 * (head.line.asks != tail.line.asks)
        )
    return 1 / (1 + exp(-min(odds, SURE)))


def _firmness(word: bytes) -> float:
    return 1 if word.isascii() else _script_firmness(word.decode()[0])


@lru_cache(4096)
def _script_firmness(letter: str) -> float:
    return next((share for script, share in FIRMNESS if regex.match(script, letter)), 1)


def _agreement(one: str, other: str) -> float:
    """For how many letters two frames agree, from the seam outwards. A blank counts half."""
    if one[0] != other[0]:  # As most are.
        return 0
    agreed = one[: sum(takewhile(bool, map(eq, one, other)))]
    return len(agreed) - agreed.count(BLANK) / 2
