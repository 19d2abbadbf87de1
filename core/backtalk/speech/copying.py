"""Telling a sentence of the bot's own from a near-copy of someone else's."""

from collections.abc import Sequence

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
