"""Walks that change message just once: the start of one line, and the end of another that shares a state."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import pairwise

from backtalk.speech.draft import Draft
from backtalk.speech.judge import LONGEST_QUOTATION, copy_length
from backtalk.speech.lines import PLAIN, Line
from backtalk.speech.seams import Place, soundness
from backtalk.speech.vocabulary import Vocabulary, Words

HALVES = 6
"""How many starts, and how many ends, are tried at each state."""
MOST_PLACES = 60
MOST_SPLICES = 200
QUOTABLE = [min(copy_length(words), words) - 1 for words in range(2 * LONGEST_QUOTATION + 1)]
"""By a splice's length, the most words that it may have in a row from one line."""


def states(words: Words, order: int) -> Iterator[Words]:
    return pairwise(words) if order == 2 else zip(*[words[skip:] for skip in range(order)], strict=False)


def splices(
    lines: Sequence[Line], wanted: Sequence[Words], value: Callable[[Words], float], vocabulary: Vocabulary
) -> list[Draft]:
    """At each wanted state in turn, the splices of the most valuable halves that copy neither line."""
    drafts: list[Draft] = []
    for state, spots in _spots(lines, wanted).items():
        if len(spots) > 1 and len(drafts) < MOST_SPLICES:
            drafts += _joined(*_halves(spots[:MOST_PLACES], len(state), value), vocabulary)
    return drafts


def _spots(lines: Sequence[Line], wanted: Sequence[Words]) -> dict[Words, list[tuple[Line, int]]]:
    spots: dict[Words, list[tuple[Line, int]]] = {state: [] for state in wanted}
    for line in lines if wanted else ():
        for at, state in enumerate(states(line.words, len(wanted[0]))):
            if state in spots:
                spots[state].append((line, at))
    return spots


def _halves(
    spots: Iterable[tuple[Line, int]], order: int, value: Callable[[Words], float]
) -> tuple[list[Place], list[Place]]:
    starts, ends = {}, {}
    for line, at in spots:
        opens = not at or line.gaps[at - 1] != PLAIN  # Such a seam is the safest.
        if at and at + order <= LONGEST_QUOTATION:
            start = line.words[: at + order]
            starts[start] = (value(start) + opens, line, at)
        if order < len(end := line.words[at:]) <= LONGEST_QUOTATION:
            ends[end] = (value(end) + opens, line, at)
    heads, tails = (
        [
            Place.of(line, at, at + order)
            for _, line, at in sorted(halves.values(), key=lambda half: -half[0])[:HALVES]
        ]
        for halves in (starts, ends)
    )
    return heads, tails


def _joined(heads: Sequence[Place], tails: Sequence[Place], vocabulary: Vocabulary) -> Iterator[Draft]:
    ends = [(tail, tail.line.words[: tail.end], tail.line.words[tail.end :]) for tail in tails]
    for head in heads:
        cut, order = head.end, len(head.shape)
        start, dropped = head.line.words[:cut], head.line.words[cut : cut + 1]
        for tail, passed, end in ends:
            if end[:1] == dropped:
                continue  # The same splice is found where the two part.
            shared = order
            while shared < cut and shared < len(passed) and start[-shared - 1] == passed[-shared - 1]:
                shared += 1
            most = QUOTABLE[cut + len(end)]
            if cut <= most and len(end) + shared <= most:
                chance = soundness(head, tail, shared, vocabulary)
                yield Draft(start + end, head.line, cut, tail.line, tail.end, chance)
