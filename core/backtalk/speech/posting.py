"""From a walk to text that is fit to post, in the spelling and spacing of the people whose words it uses."""

import re
from collections.abc import Iterator
from typing import NamedTuple, Self

from backtalk.chain.excerpt import Excerpt, Trail
from backtalk.text import marks
from backtalk.text.cleaning import talk
from backtalk.text.prefixes import is_command
from backtalk.text.tokens import LINE
from backtalk.text.withholding import HOLE, PLAIN_WORDS, shows_withheld, withheld, without

CONTEXT = 400
"""How many characters on either side of a stretch are read with it. This bounds the work for a sentence."""
CLOSING = re.compile(r"^.*\s|^[^「『（]*")
OPENING = re.compile(r"[-,:;–—、，،]*(\s.*|[@「『（]*)$")


class Stretch(NamedTuple):
    """A part of a sentence, and where it lies in the message that it comes from."""

    message: str
    start: int
    end: int

    @classmethod
    def between(cls, before: str, said: str, after: str) -> Self:
        before = before[-CONTEXT:]
        return cls(before + said + after[:CONTEXT], len(before), len(before) + len(said))


def postable(excerpt: Excerpt, trail: Trail, *, prefix: str, links: bool) -> str:
    """The sentence as it may be posted, or "" if it holds a command, something withheld or a hole.

    Each part is judged in its own message, which may have been learned under other rules. Only there
    can half of a phone number be told from a count, or half of a pair of brackets from a face.
    """
    text = ""
    said_marks: list[marks.Mark] = []
    for before, said, after in _stretches(excerpt, trail):
        if is_command(before.rpartition(LINE)[2] + said + after, prefix):
            return ""
        if not PLAIN_WORDS.fullmatch(said + after[:1]):
            stretch = Stretch.between(before, said, after)
            spans = withheld(stretch.message, links=links)
            if any(start < stretch.end and end > stretch.start for start, end in spans):
                return ""
            if marks.ANY_MARK.search(said):
                said_marks += [mark.moved(len(text) - stretch.start) for mark in _marks_in(stretch)]
        text += said
    if HOLE in text:
        return ""
    parted = sorted([(mark.start, mark.end) for mark in marks.parted(said_marks)])
    text = talk(without(text, parted, hole=""), prefix)
    # A seam can make a link that nobody wrote, and so can markdown once it is displayed.
    return "" if shows_withheld(text, links=links) else text


def _stretches(excerpt: Excerpt, trail: Trail) -> Iterator[tuple[str, str, str]]:
    """Each stretch, between what comes before and after it in its message.

    A word comes with the gap before it. The last stretch may be only the gap that ends the sentence.
    """
    runs = excerpt.runs(trail)
    words_left = len(trail) - 1
    for number, (record, first, last) in enumerate(runs, 1):
        is_final = number == len(runs)
        count = words_left if is_final else last - first + 1
        words_left -= count
        before, said, after = record.cut_after(last - count, last)
        # In the middle of a line, the outer gaps are shared with the words that were left out.
        if number == 1 and not before.endswith(LINE):
            gap = record.gap_list()[last - count]
            theirs = len(gap) - len(CLOSING.sub("", gap))
            before, said = before + said[:theirs], said[theirs:]
        if is_final:
            gap = record.gap_list()[last]
            ours = gap if after.partition(LINE)[0] == gap else OPENING.sub("", gap)
            said, after = said + ours, after[len(ours) :]
        yield before, said, after


def _marks_in(stretch: Stretch) -> list[marks.Mark]:
    return [mark for mark in marks.paired(stretch.message) if stretch.start <= mark.start < stretch.end]
