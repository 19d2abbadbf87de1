"""Prose whose lines were broken to fit a page or a screen, and how to join them again."""

import re
from itertools import pairwise
from unicodedata import east_asian_width

_SENTENCE_END = re.compile(r"[.!?…。！？।؟][\"'’”“»«)\]」』_* ]*$")
_TITLE = re.compile(r"\b(?:Mrs?|Ms|Dr|St|Mme|Prof|[A-HJ-Z])\.$")
_FULL_STOP = re.compile(r"[^\W\d]{2}[.!?।؟][\"'’”»)_]*(?:\s|$)|[。！？]")
_WIDTHS = range(16, 133)
_LONG_WORD = 12
_FEW_LINES = 20


def ends_sentence(line: str) -> bool:
    end = line[-12:]
    return bool(_SENTENCE_END.search(end)) and not _TITLE.search(end)


def joined(line: str, following: str) -> str:
    """No space follows a word's hyphen, or stands in a script that has none."""
    hyphen = line.endswith("-") and line[-2:-1].isalpha()
    unspaced = _breaks_anywhere(line[-1]) and _breaks_anywhere(following[0])
    return line + following if hyphen or unspaced else f"{line} {following}"


def runs_on(line: str, following: str, width: int) -> bool:
    """Whether a sentence goes on from one line of wrapped text to the next."""
    return following[0].islower() or (not ends_sentence(line) and _is_full(line, following, width))


def wrap_width(sample: str) -> int | None:
    """The width to which a text was wrapped, or None if its lines stand by themselves.

    In wrapped text the lines that stop in mid-sentence are full, and capitals follow sentences, not lines.
    """
    rows = [row.strip() for row in sample.strip().split("\n")]
    lengths = sorted(len(row) for row in rows if row)
    if not lengths or (width := lengths[len(lengths) * 97 // 100]) not in _WIDTHS:
        return None
    breaks = [(row, after) for row, after in pairwise(rows) if row and after and not ends_sentence(row)]
    if len(breaks) < len(lengths) / 5 or (len(lengths) < _FEW_LINES and not ends_sentence(rows[-1])):
        return None
    starts = [row for before, row in pairwise(["", *rows]) if row and (not before or ends_sentence(before))]
    wrapped = (
        sum(_is_full(row, after, width) for row, after in breaks) >= 0.6 * len(breaks)
        and sum(after[0].isalpha() and not after[0].isupper() for _, after in breaks) >= 0.4 * len(breaks)
        and sum(row[0].islower() or row[0] in "@#/!" for row in starts) <= 0.2 * len(starts)
        and len(_FULL_STOP.findall(sample)) >= len(lengths) / 10
    )
    return width if wrapped else None


def _is_full(line: str, following: str, width: int) -> bool:
    """Whether the next word would hardly have fitted."""
    word = following[0] if _breaks_anywhere(following[0]) else following[:_LONG_WORD].partition(" ")[0]
    return len(line) + 1 + len(word) >= 0.85 * width


def _breaks_anywhere(character: str) -> bool:
    """Whether it is of Chinese or Japanese text. Thai has few spaces, but its lines break at them."""
    return east_asian_width(character) in "WF" and not "가" <= character <= "힣"
