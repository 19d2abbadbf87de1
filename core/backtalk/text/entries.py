"""One entry of a word list: a word or a phrase, perhaps with wildcards, and what it matches."""

import re
from functools import cached_property
from typing import NamedTuple

import regex

from backtalk.text.reading import BORDERLESS, INVISIBLE, LETTER, atoms, comparable, skeleton
from backtalk.text.tokens import fold

WRAPPED = re.compile(r"(\|\||\*\*|__|~~|`{1,3})(\W*+\w.*)\1|[\"“„«'‘](\W*+\w.*)[\"”“»']")
END_PUNCTUATION = regex.compile(r"(?<=\w{3}|[^\W\x00-\x7f])[.,;!?…。、]++(?!\S)")
WILDCARDS = re.compile(r"(\*(?!\*))?(.*?)((?<!\*)\*)?")
"""Only a single `*` is one: `f***` is what it looks like."""
LETTERS = regex.compile(f"{LETTER}+", regex.V1)
WORDLIKE = regex.compile(f"{LETTER}|{BORDERLESS}", regex.V1)
OWN_BORDER = regex.compile(f"{BORDERLESS}|[:<>]", regex.V1)  # Custom emoji run into words as others do.
BETWEEN_WORDS = r"[\W_]{0,40}?"
COMMON_LETTERS = "aieotsnurdmyhlcw"
LONGEST_TRACE = 20


def listed_form(typed: str) -> str:
    """A typed word or phrase as lists hold it, or "" if there is nothing in it to match."""
    text = " ".join(INVISIBLE.sub("", fold(typed)).split())
    if wrapped := WRAPPED.fullmatch(text):
        text = (wrapped[2] or wrapped[3]).strip()
    return END_PUNCTUATION.sub("", text) if comparable(text).strip() else ""


class Part(NamedTuple):
    """Text that a match holds, and whether more letters may come before it and after it."""

    text: str
    open_start: bool = False
    open_end: bool = False

    @classmethod
    def of(cls, word: str) -> "Part":
        stars = WILDCARDS.fullmatch(word) if "*" in word else None
        if stars and WORDLIKE.search(word):
            return cls(stars[2], bool(stars[1]), bool(stars[3]))
        return cls(word)

    def atoms(self) -> list["Part"]:
        found = atoms(self.text)
        return [
            Part(atom, self.open_start and at == 0, self.open_end and at == len(found) - 1)
            for at, atom in enumerate(found)
        ]

    def pattern(self) -> str:
        pattern = regex.escape(self.text)
        lettered = LETTERS.search(self.text)
        if self.open_start:
            pattern = f"{LETTER}*?{pattern}"
        if self.open_start or (lettered and not OWN_BORDER.match(self.text[0])):
            pattern = f"(?<!{LETTER}){pattern}"
        if self.open_end:
            return f"{pattern}{LETTER}*+"
        return f"{pattern}(?!{LETTER})" if lettered and not OWN_BORDER.match(self.text[-1]) else pattern


class Entry:
    def __init__(self, listed: str) -> None:
        visible = listed if listed.isascii() else INVISIBLE.sub("", listed)
        self.words = [Part.of(word) for word in comparable(visible).split()]
        self.atoms = [atom for word in self.words for atom in word.atoms()]

    def found_in(self, reading: str) -> bool:
        return all(word.text in reading for word in self.words) and bool(self._pattern.search(reading))

    @cached_property
    def _pattern(self) -> regex.Pattern[str]:
        first, *others = (word.pattern() for word in self.words)
        return regex.compile(
            f"(?>{first})" + "".join(f"(?>{BETWEEN_WORDS}{word})" for word in others), regex.V1
        )

    def trace(self) -> "Trace | None":
        """How to tell the stored words that a match may lie in. Symbols alone can lie between words."""
        bare = [part for atom in self.atoms for part in atom._replace(text=skeleton(atom.text)).atoms()]
        parts = [part for part in bare if WORDLIKE.match(part.text)]
        return Trace(max(parts, key=lambda part: (len(part.text), part.text))) if parts else None


class Trace:
    """The words that can hold one chosen letter of a match. Markdown may have cut it up, as in `r**y**e`."""

    def __init__(self, part: Part) -> None:
        text = part.text[:LONGEST_TRACE]
        open_start, open_end = part.open_start, part.open_end or text != part.text
        if open_start or open_end:  # As far from a wildcard as can be.
            at = len(text) // 2 if open_start and open_end else len(text) - 1 if open_start else 0
        else:
            at = text.index(max(text, key=_rarity))
        starts, ends = range(at + 1), range(at + 1, len(text) + 1)
        self.letter = text[at]
        self._pieces = {text[start:end] for start in starts for end in ends}
        self._heads = tuple(text[:end] for end in ends if open_start)
        self._tails = tuple(text[start:] for start in starts if open_end)
        self._inside = text if open_start and open_end else None

    def fits(self, bare_word: str) -> bool:
        return any(
            atom in self._pieces
            or atom.endswith(self._heads)
            or atom.startswith(self._tails)
            or (self._inside and self._inside in atom)
            for atom in atoms(bare_word)
        )


def _rarity(letter: str) -> int:
    """A guess, on which only speed depends: `a` is a word of its own far more often than `p`."""
    return COMMON_LETTERS.index(letter) if letter in COMMON_LETTERS else ord(letter)
