"""Walks aimed at a topic: the start of one related message, and the end of another that shares a state.

Blind walks soon wander off the subject, and every change of message is a chance to break the grammar.
These change exactly once, where it gains the most.
"""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import accumulate, islice, repeat

from backtalk.chain.excerpt import Trail
from backtalk.chain.indexes import START
from backtalk.speech.judge import LONGEST_QUOTATION, copy_length
from backtalk.speech.topic import Topic, wordiness

LEADING = 30
"""Only the states of this many of the most related sentences are tried."""
HALVES = 4
"""How many starts, and how many ends, are tried at each state."""
KEPT = 40
STRAY_WEIGHT = -0.01

Half = tuple[float, int, int]
"""Its weight, its length, and the position of the shared state's last word."""


def splices(topic: Topic, order: int, longest: int) -> list[Trail]:
    """The most promising splices that have a key word, and do not copy either message too closely."""
    words = topic.related.words
    ranked = sorted(
        (
            ((early + late) / wordiness(before + after), before, here, there, after)
            for starts, ends in _halves(topic, order)
            for early, before, here in starts
            for late, after, there in ends
            if words[here + 1] != words[there + 1] and before + after <= longest
        ),
        reverse=True,
    )
    trails = (
        [*range(here - before + 1, here + 1), *range(there + 1, there + after + 2)]
        for _, before, here, there, after in ranked
        if max(before, after + order) < copy_length(before + after)
    )
    key_words = topic.key_words()
    return [
        trail for trail in islice(trails, KEPT) if not key_words.isdisjoint(topic.related.words_of(trail))
    ]


def _halves(topic: Topic, order: int) -> Iterator[tuple[list[Half], list[Half]]]:
    """For each shared state, the weightiest ways to reach it and to leave it."""
    words = topic.related.words
    bounds = [position for position, word in enumerate(words) if word == START]
    weights = dict.fromkeys(topic.strays, STRAY_WEIGHT) | topic.weights
    weight_through = list(accumulate(map(weights.get, words, repeat(0.0))))
    for positions in _meetings(words, order, lead=bounds[: LEADING + 1][-1]):
        starts, ends = [], []
        for position in positions:
            sentence = bisect_left(bounds, position)
            start, end = bounds[sentence - 1], bounds[sentence]
            if order < position - start <= LONGEST_QUOTATION:
                starts.append((weight_through[position] - weight_through[start], position - start, position))
            if 0 < end - position - 1 <= LONGEST_QUOTATION - order:
                ends.append((weight_through[end] - weight_through[position], end - position - 1, position))
        yield sorted(starts, reverse=True)[:HALVES], sorted(ends, reverse=True)[:HALVES]


def _meetings(words: list[bytes], order: int, lead: int) -> list[list[int]]:
    """For each state before position `lead` that occurs again, the positions at which it ends."""
    states: list[tuple[bytes, ...]] = list(zip(*(words[skip:] for skip in range(order)), strict=False))
    positions: dict[tuple[bytes, ...], list[int]] = {
        state: [] for state in states[:lead] if START not in state
    }
    for position, state in enumerate(states, order - 1):
        if state in positions:
            positions[state].append(position)
    return [found for found in positions.values() if len(found) > 1]
