"""Making splices: the start of one line joined to the end of another, at a state that both hold."""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import accumulate, chain, pairwise, product
from math import inf

from backtalk.speech.candidate import Candidate, Piece
from backtalk.speech.copying import LONGEST_QUOTATION, copy_length
from backtalk.speech.lines import PLAIN, Line
from backtalk.speech.material import Need
from backtalk.speech.seams import Place, shared_words, soundness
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
        for at, state in enumerate(states(words[:-1], order)):
            ease = _ease(line, at, order) - OPENING * (not at)
            if at and at + order <= LONGEST_HALF:
                promise[state, False] = max(sums[at + order] + ease, promise.get((state, False), -inf))
            if len(words) - at <= LONGEST_HALF:
                promise[state, True] = max(sums[-1] - sums[at] + ease, promise.get((state, True), -inf))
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
            seams = chain(product(heads, tails + other_tails), product(other_heads, tails))
            found += filter(None, [_spliced(head, tail, vocabulary) for head, tail in seams])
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


def _halves(spots: Sequence[tuple[Line, int]], order: int, worth: Worth) -> tuple[list[Place], list[Place]]:
    """The best starts that lead to a state, and the best ends that go on from it."""
    starts, ends = {}, {}
    for line, at in spots[:MOST_PLACES]:
        ease = _ease(line, at, order)
        if at and at + order <= LONGEST_QUOTATION:
            start = line.words[: at + order]
            starts[start] = (sum(map(worth.__getitem__, set(start))) + ease, line, at)
        if order < len(end := line.words[at:]) <= LONGEST_QUOTATION:
            ends[end] = (sum(map(worth.__getitem__, set(end))) + ease, line, at)
    heads, tails = (
        [
            Place.of(line, at, at + order)
            for _, line, at in sorted(halves.values(), key=lambda half: -half[0])[:HALVES]
        ]
        for halves in (starts, ends)
    )
    return heads, tails


def _spliced(head: Place, tail: Place, vocabulary: Vocabulary) -> Candidate | None:
    """Their splice, unless it is a near-copy of either line."""
    start, end = head.line.words[: head.end], tail.line.words[tail.end :]
    if end[:1] == head.line.words[head.end : head.end + 1] or tail.line.record is head.line.record:
        return None  # The first is found again where the two part. The second would only stutter.
    most = QUOTABLE[len(start) + len(end)]
    if len(start) > most or len(end) + len(shared_words(head, tail)) > most:
        return None
    pieces = Piece(head.line, 0, head.end), Piece(tail.line, tail.end, len(tail.line.words))
    chance = soundness(head, tail, vocabulary)
    return Candidate(start + end, pieces, chance) if chance else None
