"""Telling a sentence of the bot's own from a copy or an echo."""

from collections.abc import Sequence
from itertools import pairwise

from backtalk.chain.excerpt import Excerpt, Trail
from backtalk.chain.record import spaced

LONGEST_QUOTATION = 15


def copy_length(words: int) -> int:
    """How many words in a row make a sentence of this length a near-copy of where they came from."""
    return min(LONGEST_QUOTATION, round(0.7 * words)) + 1


def copies(words: Sequence[bytes], text: bytes) -> bool:
    """Whether a sentence is a near-copy of anything in a text of folded words."""
    run = copy_length(len(words))
    if run > len(words):
        return spaced(words) in text
    if (middle := core(words)) and b" ".join(middle) not in text:
        return False
    return any(spaced(words[at : at + run]) in text for at in range(len(words) - run + 1))


def core(words: Sequence[bytes]) -> Sequence[bytes]:
    """The middle of a sentence, which any near-copy of it must hold. Long sentences have none."""
    run = copy_length(len(words))
    return words[max(len(words) - run, 0) : run]


def most_characters(words: int) -> int:
    """A reply of few words can still be a wall of text. This leaves room for links and custom emoji."""
    return min(200 + 20 * words, 1_800)


def without_cycles(excerpt: Excerpt, trail: Trail, keeping: bytes) -> Trail:
    """Cut out what lies between two visits to one state, as in `ha ha ha`. What is left is still a walk."""
    words = excerpt.words_of(trail)
    last_visit = {state: at for at, state in enumerate(pairwise(words))}
    if len(last_visit) >= len(words) - 1:
        return trail
    kept, at = trail[:2], 0
    while at < len(words) - 1:
        at = last_visit[words[at], words[at + 1]] + 1
        kept.append(trail[at + 1])
    return kept if not keeping or spaced([keeping]) in spaced(excerpt.words_of(kept)) else trail
