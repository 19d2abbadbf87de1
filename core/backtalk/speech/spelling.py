"""From a walk to text that is fit to post, in the spelling and spacing of the people whose words it uses."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from backtalk.chain.excerpt import Excerpt, Trail
from backtalk.text import marks
from backtalk.text.cleaning import talk
from backtalk.text.prefixes import is_command
from backtalk.text.tokens import LINE
from backtalk.text.withholding import PLAIN_WORDS, Span, shows_withheld, withheld, without

CONTEXT = 400
"""How many characters on either side of a stretch are read with it. This bounds the work for a sentence."""
CLOSING = re.compile(r"^.*\s|^[^「『（]*")
OPENING = re.compile(r"[,:、]*(\s.*|[@「『（]*)$")


class Stretch(NamedTuple):
    """A part of a sentence, and where it lies in the message that it comes from."""

    message: str
    start: int
    end: int

    @property
    def text(self) -> str:
        return self.message[self.start : self.end]

    @property
    def line_onwards(self) -> str:
        return self.message[self.message.rfind(LINE, 0, self.start) + 1 :]

    def in_context(self) -> "Stretch":
        skipped = max(self.start - CONTEXT, 0)
        return Stretch(self.message[skipped : self.end + CONTEXT], self.start - skipped, self.end - skipped)


def postable(excerpt: Excerpt, trail: Trail, *, prefix: str, links: bool) -> str:
    """The sentence as it may be posted, or "" if none of it may be.

    Each part is judged in its own message, which may have been learned under other rules. Only there
    can half of a phone number be told from a count, or half of a pair of brackets from a face.
    """
    text = ""
    cuts: list[Span] = []
    said_marks: list[marks.Mark] = []
    for stretch in _stretches(excerpt, trail):
        if is_command(stretch.line_onwards, prefix):
            return ""
        if not PLAIN_WORDS.fullmatch(stretch.message, stretch.start, stretch.end + 1):
            nearby = stretch.in_context()
            shift = len(text) - nearby.start
            cuts += [(start + shift, end + shift) for start, end in _withheld_in(nearby, links)]
            said_marks += [mark.moved(shift) for mark in _marks_in(nearby)]
        text += stretch.text
    cuts += [(mark.start, mark.end) for mark in marks.parted(said_marks)]
    text = talk(without(text, sorted(cuts)), prefix)
    # A seam or a cut can make a link that nobody wrote, and so can markdown once it is displayed.
    return "" if shows_withheld(text, links=links) else text


def _stretches(excerpt: Excerpt, trail: Trail) -> Iterator[Stretch]:
    """Each word comes with the gap before it. The last stretch may be only the gap that ends the sentence."""
    runs = excerpt.runs(trail)
    words_left = len(trail) - 1
    for number, (record, first, last) in enumerate(runs, 1):
        words, gaps = record.as_written()
        pieces = words + gaps
        pieces[::2], pieces[1::2] = words, gaps
        is_final = number == len(runs)
        count = words_left if is_final else last - first + 1
        words_left -= count
        start, end = 2 * (last - count) + 1, 2 * last + 1 + is_final
        before = len("".join(pieces[:start]))
        through = before + len("".join(pieces[start:end]))
        # In the middle of a line, the outer gaps are shared with the words that were left out.
        if number == 1 and words[last - count] != LINE:
            before += len(pieces[start]) - len(CLOSING.sub("", pieces[start]))
        if is_final and words[last + 1 : last + 2] not in ([], [LINE]):
            through -= len(gaps[last]) - len(OPENING.sub("", gaps[last]))
        yield Stretch("".join(pieces), before, through)


def _withheld_in(stretch: Stretch, links: bool) -> Iterator[Span]:
    for start, end in withheld(stretch.message, links=links):
        if start < stretch.end and end > stretch.start:
            yield max(start, stretch.start), min(end, stretch.end)


def _marks_in(stretch: Stretch) -> list[marks.Mark]:
    if not marks.ANY_MARK.search(stretch.text):
        return []
    return [mark for mark in marks.paired(stretch.message) if stretch.start <= mark.start < stretch.end]
