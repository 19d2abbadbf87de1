"""Recognising an erased word or phrase without keeping it.

Its fingerprint is its shape and its hash, such as `xxx xxxx* 5f3a…` for `buy coin*`. The shape says which
stretches of a text are worth hashing.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence

import regex

from backtalk.privacy.consent import digest
from backtalk.text.entries import BETWEEN_WORDS, Entry, Part
from backtalk.text.reading import LETTER, NOT_HANGUL, readings

CLASSES = {"x": r"[^\W_]", ".": r"[[\W_]--\s]"}
IN_WORDS = regex.compile(CLASSES["x"], regex.V1)
BORDER = f"(?:(?<!{NOT_HANGUL})|(?!{NOT_HANGUL}))"


def fingerprint(listed: str) -> str:
    parts = Entry(listed).words
    shapes = ["".join("x" if IN_WORDS.match(one) else "." for one in part.text) for part in parts]
    return f"{_spelled(parts, shapes)} {_hashed([part.text for part in parts])}"


class Fingerprints:
    def __init__(self, fingerprints: Iterable[str]) -> None:
        hashes = defaultdict(set)
        for one in fingerprints:
            shape, _, hashed = one.rpartition(" ")
            hashes[shape].add(hashed)
        self._shapes = [_Shape(*pair) for pair in hashes.items()]

    def found_in(self, text: str) -> bool:
        return any(shape.found_in(reading) for reading in readings(text) for shape in self._shapes)


class _Shape:
    """The fingerprints that have one shape."""

    def __init__(self, shape: str, hashes: set[str]) -> None:
        self._parts = [Part(one.strip("*"), one.startswith("*"), one.endswith("*")) for one in shape.split()]
        self._hashes = hashes
        # The overlapping search itself tries every place at which the first word could start.
        pattern = BETWEEN_WORDS.join(_pattern(part, not at) for at, part in enumerate(self._parts))
        self._pattern = regex.compile(pattern, regex.V1)

    def found_in(self, reading: str) -> bool:
        return any(
            Entry(_spelled(self._parts, match.groups())).found_in(reading)
            for match in self._pattern.finditer(reading, overlapped=True)
            if _hashed(match.groups()) in self._hashes
        )


def _pattern(shape: Part, is_first: bool) -> str:
    start = BORDER if not shape.open_start else "" if is_first else f"{LETTER}*?"
    end = f"{LETTER}*+" if shape.open_end else rf"{BORDER}\p{{Hangul}}*+"  # A particle may follow.
    return f"{start}({''.join(map(CLASSES.__getitem__, shape.text))}){end}"


def _spelled(parts: Sequence[Part], texts: Sequence[str]) -> str:
    """Some texts, with the wildcards of the parts."""
    pairs = zip(parts, texts, strict=True)
    return " ".join("*" * part.open_start + text + "*" * part.open_end for part, text in pairs)


def _hashed(texts: Sequence[str]) -> str:
    return digest(" ".join(texts).encode(errors="replace").decode()).hex()
