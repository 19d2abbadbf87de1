"""The tokenizer: text becomes words, and the gaps between them.

A word is the unit of the chain. Spaces, punctuation and markdown marks are gaps: they play no part in
a state, but travel with the word that follows them, so a reply is spelled the way people wrote it.
"""

import re
import unicodedata
from functools import cache

import regex

LINE = "\n"
"""The word that opens every sentence."""

UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
UNSPACED_LETTER = regex.compile(f"[{UNSPACED}]")
"""A character of a script that is written without spaces between its words."""
PICTURE = r"\p{Extended_Pictographic}\p{Regional_Indicator}\p{Emoji_Modifier}"
SPELLING = r"[\p{So}&&\p{NFKC_QC=N}]"
"""Symbols that fold into letters, such as ⓐ and ㎏."""
LETTER = rf"[[\p{{L}}\p{{M}}\p{{N}}{SPELLING}]--[{UNSPACED}\p{{Extended_Pictographic}}\ufe0f\u20e3]]"
EMOJI = regex.compile(r"(?!™)\p{Extended_Pictographic}")  # Word lists find ™ only as the stored word `tm`.
JOINER = r"['’./\\:_@&+=\-\u200c\u200d\u00ad]"  # Keeps don't, apt-get and 3.14 whole.
SENTENCE_END = re.compile(r"(?<=[^\W\d]{2}[.!?…]) +(?=[\w\"“(])|(?<=[।؟]) +|(?<=[。！？])(?=\w)")


def _grammar(letter: str, symbol: str, *others: str) -> str:
    words = (
        r"[A-Za-z0-9]++(?![^ ])",  # The commonest kind, which is quickest to find by itself.
        r"https?://\S*[^\s.,;:!?)\]>*_\"']",
        *others,
        rf"{letter}++(?:(?:{JOINER}|::|__|,(?=[0-9]{{3}})){letter}++)*+(?:\+\+|[#%])?+",
        LINE,
        r"<a?:\w+:[0-9]+>|:[A-Za-z][\w+-]*:|:[+-]?[0-9]\w*:(?![0-9])",  # Custom emoji and shortcodes.
        rf"(?<!\S)(?:[:;=]['-]?[DPpOoSsXx3]|<3+|{symbol}+)(?!\S)",  # Emoticons, and marks that stand alone.
    )
    return f"(?! )({'|'.join(words)})"


# Most chat is ASCII, for which the standard library runs the same grammar much faster.
ASCII_WORD = re.compile(_grammar("[A-Za-z0-9]", r"[^\sA-Za-z0-9]"))


@cache
def any_word() -> regex.Pattern[str]:
    return regex.compile(
        _grammar(
            LETTER,
            rf"[^\s{LETTER}{UNSPACED}{PICTURE}]",
            r"\p{Katakana}[\p{Katakana}ーｰﾞﾟ]*",
            rf"(?=[{UNSPACED}{PICTURE}]|[0-9#*]\ufe0f?\u20e3)\X",
        ),
        regex.VERSION1,
    )


def split(text: str) -> tuple[list[str], list[str]]:
    """The words of clean text, and the gaps around them, of which there is one more."""
    parts = (ASCII_WORD if text.isascii() else any_word()).split(text)
    return parts[1::2], parts[::2]


def is_unspaced(text: str) -> bool:
    """Whether most of a text is in a script whose words are single characters here."""
    return not text.isascii() and 2 * len(UNSPACED_LETTER.findall(text)) > len(text)


def fold(text: str) -> str:
    """Text without the differences that states ignore: case, width and the style of apostrophes."""
    if text.isascii():
        return text.lower()
    folded = unicodedata.normalize("NFKC", unicodedata.normalize("NFKC", text).casefold())
    return folded.replace("’", "'").replace("\ufe0f", "") or text


def fold_words(words: list[str]) -> str:
    """The folded words, with one space between each and none inside any."""
    joined = " ".join(words)
    return joined.lower() if joined.isascii() else " ".join(map(_fold_word, words))


def _fold_word(word: str) -> str:
    """An emoji stays itself, though Unicode would fold ㊗️ into 祝 and the information sign into `i`."""
    folded = fold(word)
    return word.replace("\ufe0f", "") if folded != word and EMOJI.match(word) else folded.replace(" ", "_")


def split_long(line: str, limit: int) -> list[str]:
    """Break a line into pieces of at most `limit` characters: at sentence ends, or failing that at spaces."""
    pieces = []
    start = 0
    while len(line) - start > limit:
        ends = [end.end() for end in SENTENCE_END.finditer(line, start + 1, start + limit + 1)]
        end = ends[-1] if ends else line.rfind(" ", start, start + limit) + 1 or start + limit
        pieces.append(line[start:end].strip())
        start = end
    return [piece for piece in (*pieces, line[start:].strip()) if piece]
