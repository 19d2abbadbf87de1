"""What the bot has lately said in a channel. It holds hashes and no text, so erasures need not reach it."""

from array import array

from backtalk.speech.vocabulary import Words

REPLIES, RUNS = 1_000, 256
DIGEST = 5
"""Bytes for each reply."""


class Memory:
    def __init__(self) -> None:
        self._replies, self._runs = b"", array("q")

    def note(self, words: Words) -> None:
        self._replies = (_digest(words) + self._replies)[: REPLIES * DIGEST]
        self._runs = (self._runs + array("q", runs(words)))[-RUNS:]

    def repeats(self, words: Words, within: int) -> bool:
        """Whether these words were one of so many latest replies."""
        return self._replies.find(_digest(words), 0, within * DIGEST) >= 0

    def runs(self) -> set[int]:
        return set(self._runs)


def runs(words: Words) -> list[int]:
    """The hash of every three words in a row. A sentence's start and its end each count as a word."""
    return list(map(hash, zip((b"", *words), words, (*words[1:], b""), strict=False)))


def _digest(words: Words) -> bytes:
    return hash(words).to_bytes(8, "little", signed=True)[:DIGEST]
