"""Showing a stored message without what the bot would not say of it."""

from bisect import bisect_left
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import accumulate, groupby, islice

from backtalk.text.tokens import split
from backtalk.text.withholding import Span, shows_withheld, withheld
from backtalk.text.wordlist import MASK, WordList

MOST_MASKED = 8
"""Of a message with more blocked words than this, only the used part is shown."""

Piece = tuple[str, bool]
"""Some text, and whether it is marked: as the part that a sentence used, or as its seed."""


@dataclass
class Masking:
    blocked: WordList
    links: bool

    def allows(self, text: str) -> bool:
        return not (self.blocked.found_in(text) or shows_withheld(text, links=self.links))

    def pieces(self, text: str, used: Iterable[Span]) -> list[Piece]:
        marked = _places(text, used)
        hidden = _places(text, [*withheld(text, links=self.links), *islice(self._blocked(text), MOST_MASKED)])
        for shown in (set(range(len(text))) - hidden, marked - hidden):
            pieces = _cut(text, shown, marked)
            if self.allows("".join(piece for piece, _ in pieces)):
                return pieces
        return [(MASK, False)]

    def _blocked(self, text: str) -> Iterator[Span]:
        """A list says only whether a text holds an entry, so each match is closed in on from both sides."""
        found_in = self.blocked.found_in
        words, gaps = split(text)
        parts = [part for pair in zip(gaps, [*words, ""], strict=True) for part in pair]
        cuts = list(accumulate(map(len, parts), initial=0))

        def narrowed(first: int) -> tuple[int, int]:
            last = bisect_left(cuts, True, first, key=lambda end: found_in(text[cuts[first] : end]))
            past = bisect_left(cuts, True, first, last, key=lambda at: not found_in(text[at : cuts[last]]))
            return past - 1, last

        first = -1
        while found_in(text[cuts[first + 1] :]):
            first, last = narrowed(first + 1)
            yield cuts[first], cuts[last]


def _places(text: str, spans: Iterable[Span]) -> set[int]:
    return {place for start, end in spans for place in range(len(text))[start:end]}


def _cut(text: str, shown: set[int], marked: set[int]) -> list[Piece]:
    runs = groupby(enumerate(text), lambda letter: (letter[0] in shown, letter[0] in marked))
    return [
        ("".join(letter for _, letter in run) if visible else MASK, used) for (visible, used), run in runs
    ]
