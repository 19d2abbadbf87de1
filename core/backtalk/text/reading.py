"""Text as a reader takes it: one word is the same in any case, width or decoration."""

import re
import unicodedata
from collections.abc import Callable

import regex

from backtalk.text import lookalikes, tokens

LETTER = rf"[{tokens.LETTER}--[ー]]"
"""What words with borders are made of. The long vowel mark of Japanese belongs to no script, yet has none."""
NOT_HANGUL = rf"[{LETTER}--\p{{Hangul}}]"
"""Korean runs straight on from a foreign word, so its letters do not make that a longer one."""
BORDERLESS = rf"[{tokens.UNSPACED}{tokens.PICTURE}ー]"

MARKDOWN = re.compile(r"[*_~`|\\]")
INVISIBLE = regex.compile(r"\p{Default_Ignorable_Code_Point}")
GREEK_ACCENT = re.compile(r"(?<=[α-ω])[\u0300-\u036f]+")  # Greek capitals are written without them.
DECORATION = re.compile(
    r"[\u0300-\u036f\u0488\u0489\u1ab0-\u1aff\u1dc0-\u1dff\u20d0-\u20e2\u20e4-\u20ff\ufe20-\ufe2f]"
)
ACCENT = regex.compile(rf"[\p{{M}}&&{LETTER}]", regex.V1)
LETTERED_EMOJI = regex.compile(r"([\p{Extended_Pictographic}&&\p{NFKC_QC=N}])\ufe0f?", regex.V1)
"""Those that Unicode folds into other characters, as it does the information sign into `i`."""
ASCII_ATOM = re.compile(r"[a-z0-9]+|\S")
ATOM = regex.compile(rf"{NOT_HANGUL}+|\p{{Hangul}}+|\S", regex.V1)


def comparable(text: str) -> str:
    """Folded text, without strokes through its letters or what capitals lose. `ñ` is still not `n`."""
    if text.isascii():
        return text.lower()
    apart = unicodedata.normalize("NFD", tokens.fold(text.replace("™", " "))).replace("ı", "i")
    # An accent joins its letter again, so that only what is drawn over the letter is left to remove.
    return DECORATION.sub("", unicodedata.normalize("NFC", GREEK_ACCENT.sub("", apart)))


def keeping_emoji(fold: Callable[[str], str], text: str, gap: str = "") -> str:
    """Text that is folded apart from its emoji, which stay themselves with a `gap` on either side."""
    pieces = [text] if text.isascii() else LETTERED_EMOJI.split(text)
    pieces[::2] = map(fold, pieces[::2])
    return gap.join(pieces)


def as_shown(text: str) -> str:
    """Text as it is displayed, when markdown or invisible characters sit inside a word."""
    return MARKDOWN.sub("", text if text.isascii() else INVISIBLE.sub("", text))


def readings(text: str) -> tuple[str, ...]:
    """Comparable text as typed, as shown, with look-alike letters replaced, and with emoji kept."""
    typed = comparable(text)
    shown = as_shown(typed)
    forms: tuple[str, ...] = (typed,) if shown == typed else (typed, shown)
    if not shown.isascii() and lookalikes.has_mixed_word(shown):
        forms += tuple({comparable(other) for form in forms for other in lookalikes.unmixed(form)})
    if not unicodedata.is_normalized("NFKC", text) and LETTERED_EMOJI.search(text):
        forms += (keeping_emoji(comparable, text, " "),)
    return forms


def skeleton(text: str) -> str:
    """Comparable text without any accent. Unlike `comparable`, it is the same wherever the text is cut."""
    if text.isascii():
        return text.lower()
    return INVISIBLE.sub(" ", ACCENT.sub("", unicodedata.normalize("NFD", comparable(text))))


def atoms(text: str) -> list[str]:
    """The runs of letters in comparable text, and each other character that is not a space."""
    return (ASCII_ATOM if text.isascii() else ATOM).findall(text)
