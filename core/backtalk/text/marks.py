"""Punctuation: question marks, faces, and which brackets, quotation marks and markdown marks are partners."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

CLOSERS = {
    **dict(zip("([{「『（【《〈", ")]}」』）】》〉", strict=True)),
    **dict(zip("“„”«»‘‚'", ["”", "“”", "”", "»", "«", "’'", "‘’", "'’"], strict=True)),
}
"""What may close each opening mark. Those that are not listed close themselves."""
BRACKETS = re.escape("([{「『（【《〈")

QUESTION_MARK = r"[?؟](?!_*+\w)|？"
FACE = (
    r"(?<![^\s\w.!?>])[:;=]['^-]?[()\[\]{}]++(?![\w(])|(?<!\S)[()][:;](?!\S)|\\_\(ツ\)_/"
    r"|(?!\B\w)(?:[:;=xX]['-]?[DPpOoSs3]++|<3++|\\?o/|[oOT^>-][_.w][oOT^<-])(?!\w)"
    r"|<a?:\w++:[0-9]++>|:[\w+-]++:(?!\w)"
)
"""An emoticon made of brackets, one made of letters, a custom emoji, or a shortcode."""
LINK = r"https?://\S*[^\s)\]*_\"']"
MARK = re.compile(
    rf"{FACE}|{LINK}|(?P<mark>[{BRACKETS})\]}}」』）】》〉\"“„”«»‚]|`+|\*\*+|~~|\|\|"
    r"|(?<![\w*])(?:[*'‘]|__?)(?=[^\W_])|(?<=[^\s*_])(?:[*'’‘]|__?)(?![\w*]))"
)
ANY_MARK = re.compile(rf"[{BRACKETS})\]}}」』）】》〉\"“„”«»‚`*~|_‘’'](?<!\w[_’'](?=\w))")
"""But for one in the middle of a word."""
OPENING = re.compile(
    rf"[{BRACKETS}„«`]|\|\||(?:\*\*|~~)(?=\S)|(?<![A-Za-z0-9])[\"“”»](?=\S)|(?<!\w)(?:[*_]|['‘‚](?![0-9]))"
)
"""Not the inches of `27" wide`, the apostrophe of `'90s`, or the power in `2 ** 8`."""


class Mark(NamedTuple):
    start: int
    end: int
    opens: bool
    kind: str
    """The opening mark of its pair."""

    def moved(self, shift: int) -> "Mark":
        return Mark(self.start + shift, self.end + shift, self.opens, self.kind)


def paired(text: str) -> list[Mark]:
    """The marks that have a partner, in order. The others are faces, inches, or the writer's own slips."""
    waiting: dict[str, list[Mark]] = defaultdict(list)
    marks = []
    for match in MARK.finditer(text):
        if not (mark := match["mark"]):
            continue
        closed = [opened[-1] for kind, opened in waiting.items() if opened and _closes(mark, kind)]
        if closed and not (mark in "*__'‘" and text[match.end() : match.end() + 1].isalnum()):
            opener = waiting[max(closed).kind].pop()
            marks += [opener, Mark(*match.span(), False, opener.kind)]
        elif OPENING.match(text, match.start()):
            waiting[mark].append(Mark(*match.span(), True, mark))
    return sorted(marks)


def parted(marks: Iterable[Mark]) -> Iterator[Mark]:
    """Of some marks that once had partners, those that find none among the others."""
    waiting: dict[str, list[Mark]] = defaultdict(list)
    for mark in marks:
        if mark.opens:
            waiting[mark.kind].append(mark)
        elif waiting[mark.kind]:
            waiting[mark.kind].pop()
        else:
            yield mark
    for opened in waiting.values():
        yield from opened


def _closes(mark: str, kind: str) -> bool:
    return mark in CLOSERS[kind] if kind in CLOSERS else mark == kind
