"""How likely the grammar is to survive a change from one sentence to another.

A clause's frame is its common words, with a blank for each run of the others. The more alike two clauses are
around the words that they share, the better the start of one suits the end of the other. The weights are
rounded from a fit to model-labelled splices.
"""

import re
from itertools import takewhile
from math import exp, log1p
from operator import eq
from typing import NamedTuple, Self

from backtalk.speech.lines import PLAIN, Line
from backtalk.speech.vocabulary import BLANK, Vocabulary

EDGE = "|"
BLANKS = re.compile(f"{BLANK}{BLANK}+")
SURE = 3.5
"""The log odds of a seam between whole clauses."""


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


def soundness(head: Place, tail: Place, shared: int, vocabulary: Vocabulary) -> float:
    """The chance that a splice is whole, given how many words its two lines share at the seam."""
    state = head.line.words[head.end - len(head.shape) : head.end]
    shared -= vocabulary.is_unspaced  # There, a word is a single character.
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


def _agreement(one: str, other: str) -> float:
    if one[0] != other[0]:  # As most are.
        return 0
    agreed = one[: sum(takewhile(bool, map(eq, one, other)))]
    return len(agreed) - agreed.count(BLANK) / 2
