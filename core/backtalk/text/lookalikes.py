"""Reading a word that mixes scripts, such as `spam` with a Cyrillic first letter, as if it kept to one."""

import re
import unicodedata
from collections.abc import Callable
from functools import cached_property

import regex

from backtalk.text.tokens import UNSPACED

ALPHABETS = {
    "Latin": "abcdefghijklmnopqrstuvwxyz",
    "Cyrillic": "авекмнорстухіјѕзгпиь",
    "Greek": "αβεζηικνορτυχγμω",
}
"""The letters of each script that others can pass for. Of two that look alike, the first is taken."""

OF_SCRIPT = {script: regex.compile(rf"\p{{{script}}}") for script in ALPHABETS}
# The scripts that are left out join foreign words in ordinary writing.
LETTER = regex.compile(rf"[\p{{L}}--[{UNSPACED}\p{{Hangul}}\p{{Common}}]]", regex.V1)
WORD = regex.compile(rf"([{LETTER.pattern}\p{{M}}\d]+)", regex.V1)
CHANGE_OF_SCRIPT = re.compile("L[CGO]|C[LGO]|G[LCO]|O[LCG]")
"""In text whose letters are replaced by their scripts' initials, with O for any other script."""
MOST_REMEMBERED = 20_000


class Table(dict[int, str]):
    """A table for `str.translate` that works out each character's replacement when it first meets it."""

    def __init__(self, replace: Callable[[str], str]) -> None:
        self._replace = replace

    def __missing__(self, code: int) -> str:
        if len(self) > MOST_REMEMBERED:
            self.clear()
        return self.setdefault(code, self._replace(chr(code)))


class Respelling(Table):
    """From folded letters to their look-alikes in one script.

    Folding has lost their `case`, which matters: the Greek nu passes for `v`, and as a capital for `N`.
    """

    def __init__(self, script: str, case: Callable[[str], str]) -> None:
        super().__init__(self._look_alike)
        self.own_letter = OF_SCRIPT[script]
        self._alphabet, self._case = ALPHABETS[script], case

    def _look_alike(self, letter: str) -> str:
        if self.own_letter.match(letter) or not LETTER.match(letter):
            return letter
        shapes = map(_shape, (self._case(letter), letter, letter.upper()))
        return next(filter(None, map(self._by_shape.get, shapes)), letter)

    @cached_property
    def _by_shape(self) -> dict[str, str]:
        return {_shape(case(own)): own for case in (str.upper, str.lower) for own in reversed(self._alphabet)}


def has_mixed_word(text: str) -> bool:
    return bool(CHANGE_OF_SCRIPT.search(text.translate(INITIALS)))


def unmixed(text: str) -> set[str]:
    """Folded text with its mixed words respelled, in each script in turn."""
    pieces = WORD.split(unicodedata.normalize("NFD", text))
    mixed = set(filter(has_mixed_word, pieces))
    return {
        "".join([piece.translate(table) if piece in mixed else piece for piece in pieces])
        for table in RESPELLINGS
    }


def _script_initial(character: str) -> str:
    """Nothing for an accent or a digit, and a space for what parts two words."""
    if LETTER.match(character):
        return next((script[0] for script, letter in OF_SCRIPT.items() if letter.match(character)), "O")
    return "" if WORD.match(character) else " "


def _shape(letter: str) -> str:
    """The Latin letter that Unicode's table of confusables gives for a letter, or else the letter."""
    from disarm import normalize_confusables

    return normalize_confusables(letter)


INITIALS = Table(_script_initial)
RESPELLINGS = [Respelling(script, case) for script in ALPHABETS for case in (str.lower, str.upper)]
