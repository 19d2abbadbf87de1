"""Making splices: the start of one line joined to the end of another, at a state that both hold."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, islice, pairwise
from math import inf

from backtalk.speech.candidate import Candidate, Piece
from backtalk.speech.copying import LONGEST_QUOTATION, copy_length
from backtalk.speech.lines import PLAIN, Line
from backtalk.speech.material import Need
from backtalk.speech.vocabulary import BLANK, Vocabulary, Words

Worth = Mapping[bytes, float]
"""A rough guess at what a word brings to a reply. It only decides which halves are tried."""

HALVES = 3
"""How many starts, and how many ends, are tried at each state."""
LONGEST_HALF = 10
OPENING = 0.5
"""A whole line is harder to give a new start than a later clause is, so it has this much less ease."""
MOST_PLACES = 40
MOST_SPLICES = 150
QUOTABLE = [min(copy_length(words), words) - 1 for words in range(2 * LONGEST_QUOTATION + 1)]
"""By a splice's length, the most words that it may have in a row from one line."""


def states(words: Words, order: int) -> Iterator[Words]:
    return pairwise(words) if order == 2 else zip(*[words[skip:] for skip in range(order)], strict=False)


def needs(leads: Iterable[Line], order: int, worth: Worth) -> list[Need]:
    """The halves that would complete the starts and ends of some lines, the most promising first."""
    promise: dict[tuple[Words, bool], float] = {}
    for line in leads:
        words = line.words
        sums = [0, *accumulate(map(worth.__getitem__, words))]
        for at in range(len(words) - order):
            state, ease = words[at : at + order], _ease(line, at, order)
            if at and at + order <= LONGEST_HALF:
                promise[state, False] = max(sums[at + order] + ease, promise.get((state, False), -inf))
            if at + LONGEST_HALF >= len(words):
                value = sums[-1] - sums[at] + ease - OPENING * (not at)
                promise[state, True] = max(value, promise.get((state, True), -inf))
    return [Need(*need) for need in sorted(promise, key=promise.__getitem__, reverse=True)]


def splices(
    leads: Sequence[Line],
    partners: Sequence[Line],
    wanted: Sequence[Words],
    worth: Worth,
    vocabulary: Vocabulary,
) -> list[Candidate]:
    """At each wanted state in turn, the most promising splices that have a half from one of the leads."""
    found: list[Candidate] = []
    theirs = _spots(partners, wanted)
    for state, spots in _spots(leads, wanted).items():
        if len(found) < MOST_SPLICES and len(spots) + len(theirs[state]) > 1:
            heads, tails = _halves(spots, len(state), worth)
            other_heads, other_tails = _halves(theirs[state], len(state), worth)
            for head in heads[:HALVES]:
                joined = (
                    _spliced(head, tail, len(state), vocabulary) for tail in tails[:HALVES] + other_tails
                )
                found += islice(filter(None, joined), 2 * HALVES)
            for tail in tails[:HALVES]:
                joined = (_spliced(head, tail, len(state), vocabulary) for head in other_heads)
                found += islice(filter(None, joined), HALVES)
    return found


def _ease(line: Line, at: int, order: int) -> float:
    """How safe a seam is likely to be. The safest opens a clause, and has only common words."""
    return (not at or line.gaps[at - 1] != PLAIN) - line.shape.count(BLANK, at, at + order) / 4


def _spots(lines: Sequence[Line], wanted: Sequence[Words]) -> dict[Words, list[tuple[Line, int]]]:
    """Where each wanted state occurs in some lines."""
    spots: dict[Words, list[tuple[Line, int]]] = {state: [] for state in wanted}
    for line in lines if wanted else ():
        for at, state in enumerate(states(line.words, len(wanted[0]))):
            if state in spots:
                spots[state].append((line, at))
    return spots


def _halves(spots: Sequence[tuple[Line, int]], order: int, worth: Worth) -> tuple[list[Piece], list[Piece]]:
    """The starts that lead to a state, and the ends that go on from it, the best first."""
    starts, ends = {}, {}
    for line, at in spots[:MOST_PLACES]:
        ease, words, cut = _ease(line, at, order), line.words, at + order
        if at and cut <= LONGEST_QUOTATION:
            starts[words[:cut]] = sum(map(worth.__getitem__, set(words[:cut]))) + ease, Piece(line, 0, cut)
        if order < len(end := words[at:]) <= LONGEST_QUOTATION:
            ends[end] = sum(map(worth.__getitem__, set(end))) + ease, Piece(line, cut, len(words))
    heads, tails = (
        [piece for _, piece in sorted(some.values(), key=lambda one: -one[0])] for some in (starts, ends)
    )
    return heads, tails


def _spliced(head: Piece, tail: Piece, order: int, vocabulary: Vocabulary) -> Candidate | None:
    """Their splice, unless it is a near-copy of either line."""
    ending = tail.end - tail.start
    if max(head.end, ending + order) > QUOTABLE[head.end + ending] or head.line.record is tail.line.record:
        return None
    if head.line.words[head.end : head.end + 1] == tail.line.words[tail.start : tail.start + 1]:
        return None  # The same splice is found where the two part.
    candidate = Candidate.of((head, tail), order, vocabulary)
    return candidate if candidate.soundness else None
