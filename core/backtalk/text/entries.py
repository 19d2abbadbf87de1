"""One entry of a word list: a word or a phrase, perhaps with wildcards, and what it matches."""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cached_property
from typing import NamedTuple

import regex

from backtalk.text.korean import HANGUL, particles_after
from backtalk.text.lookalikes import RESPELLINGS
from backtalk.text.reading import (
    BORDERLESS,
    INVISIBLE,
    LETTER,
    NOT_HANGUL,
    atoms,
    comparable,
    keeping_emoji,
    skeleton,
)
from backtalk.text.tokens import fold

WRAPPED = re.compile(r"(\|\||\*\*|__|~~|`{1,3})(\W*+\w.*)\1|[\"“„«'‘](\W*+\w.*)[\"”“»']")
END_PUNCTUATION = regex.compile(r"(?<=\w{3}|[^\W\x00-\x7f])[.,;!?…。、]++(?!\S)")
WILDCARDS = re.compile(r"(\*(?!\*))?(.*?)((?<!\*)\*)?")
"""Only a single `*` is one: `f***` is what it looks like."""
LETTERS = regex.compile(f"{LETTER}+", regex.V1)
WORDLIKE = regex.compile(f"{LETTER}|{BORDERLESS}", regex.V1)
OWN_BORDER = regex.compile(f"{BORDERLESS}|[:<>]", regex.V1)  # Custom emoji run into words as others do.
NO_WORD = regex.compile(r"[\W_]", regex.V1)
BETWEEN_WORDS = f"{NO_WORD.pattern}{{0,40}}?"
COMMON_LETTERS = "aieotsnurdmyhlcw"
LONGEST_TRACE = 20


def listed_form(typed: str) -> str:
    """A typed word or phrase as lists hold it, or "" if there is nothing in it to match."""
    text = " ".join(INVISIBLE.sub("", keeping_emoji(fold, typed)).split())
    if wrapped := WRAPPED.fullmatch(text):
        text = (wrapped[2] or wrapped[3]).strip()
    return END_PUNCTUATION.sub("", text) if keeping_emoji(comparable, text).strip() else ""


def run_together(text: str) -> str:
    """Text without whatever may stand between the words of a phrase."""
    return NO_WORD.sub("", text)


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

    def atoms(self) -> Iterator["Part"]:
        found = atoms(self.text)
        open_end = self.open_end or bool(HANGUL.match(self.text[-1:]))  # A particle may follow.
        for at, atom in enumerate(found):
            yield Part(atom, self.open_start and at == 0, open_end and at == len(found) - 1)

    def pattern(self) -> str:
        pattern = regex.escape(self.text)
        lettered = LETTERS.search(self.text)
        if self.open_start:
            pattern = f"{LETTER}*?{pattern}"
        if self.open_start or (lettered and not OWN_BORDER.match(self.text[0])):
            pattern = f"(?<!{LETTER}){pattern}"
        if self.open_end:
            return f"{pattern}{LETTER}*+"
        last = self.text[-1]
        if HANGUL.match(last):
            pattern += particles_after(last)
        return f"{pattern}(?!{_same_kind(last)})" if lettered and not OWN_BORDER.match(last) else pattern


class Entry:
    def __init__(self, listed: str) -> None:
        visible = listed if listed.isascii() else INVISIBLE.sub("", listed)
        self.words = [Part.of(word) for word in keeping_emoji(comparable, visible, " ").split()]

    def atoms(self) -> Iterator[Part]:
        return (atom for word in self.words for atom in word.atoms())

    def may_be_in(self, letters: str) -> bool:
        """Whether a reading that is `run_together` has its words in a row."""
        return all(run in letters for run in self._runs)

    @cached_property
    def _runs(self) -> list[str]:
        parts = (" " * start + run_together(text) + " " * end for text, start, end in self.words)
        return "".join(parts).split()

    def found_in(self, reading: str) -> bool:
        return all(word.text in reading for word in self.words) and bool(self._pattern.search(reading))

    @cached_property
    def _pattern(self) -> regex.Pattern[str]:
        first, *others = (word.pattern() for word in self.words)
        return _compiled(f"(?>{first})" + "".join(f"(?>{BETWEEN_WORDS}{word})" for word in others))

    def trace(self) -> "Trace | None":
        """How to tell the stored words that a match may lie in. Symbols alone can lie between words."""
        bare = [part for atom in self.atoms() for part in atom._replace(text=skeleton(atom.text)).atoms()]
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
        letter, before, after = text[at], text[:at], text[at + 1 :]
        alike = _same_kind(letter)
        opening, closing = (f"(?<!{alike})", f"(?!{alike})") if LETTERS.match(letter) else ("", "")
        # On each side of the letter, a word holds all the text up to a wildcard, or ends along the way.
        left = f"{regex.escape(before)}|" * open_start
        left += f"{opening}(?:{_either(before[start:] for start in range(at + 1))})"
        right = f"{regex.escape(after)}|" * open_end
        right += f"(?:{_either(after[:end] for end in range(len(after) + 1))}){closing}"
        self._pattern = _compiled(f"{regex.escape(letter)}(?<=(?:{left}).)(?:{right})[^\0]*")
        self._respellings = [table for table in RESPELLINGS if table.own_letter.search(text)]

    def among(self, words: Sequence[str]) -> Iterator[str]:
        """All are searched as one text, since there may be a whole vocabulary of them."""
        bare = skeleton("\0".join(words))
        # Even a word of one script is respelled, as it may be a piece of a mixed one.
        for form in {bare, *map(bare.translate, self._respellings)}:
            at = read = 0
            for match in self._pattern.finditer(form):
                at, read = at + form.count("\0", read, match.start()), match.start()
                yield words[at]


def _compiled(pattern: str) -> regex.Pattern[str]:
    """Compile a pattern without caching it, since it may spell a word that is being erased."""
    return regex.compile(pattern, regex.V1, cache_pattern=False)


def _same_kind(letter: str) -> str:
    """A pattern for the letters that make one word with this one."""
    return HANGUL.pattern if HANGUL.match(letter) else NOT_HANGUL


def _either(texts: Iterable[str]) -> str:
    return "|".join(map(regex.escape, texts))


def _rarity(letter: str) -> int:
    """A guess, on which only speed depends: `a` is a word of its own far more often than `p`."""
    return COMMON_LETTERS.index(letter) if letter in COMMON_LETTERS else ord(letter)
