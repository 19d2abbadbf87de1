"""Finding given words in text, whatever their case or width, and even inside `foo's` or `foo/bar`."""

from collections.abc import Iterable

import regex

from backtalk.text.tokens import LETTER, fold, fold_words, split

MASK = "▇▇▇"


def plain_form(word: str) -> str:
    """A typed word or phrase as lists hold it: folded, and without edge punctuation."""
    return fold_words(split(word)[0])


class WordList:
    def __init__(self, words: Iterable[str] = ()) -> None:
        self.words = frozenset(words)
        self._pattern = regex.compile("|".join(map(_whole, self.words)), regex.V1) if self.words else None

    def found_in(self, text: str) -> bool:
        if self._pattern is None:
            return False
        folded = fold(text)
        return bool(self._pattern.search(folded) or self._pattern.search(_as_seen(folded)))

    def mask(self, text: str) -> str:
        """The text, unless it holds a listed word."""
        return MASK if self.found_in(text) else text


def _whole(phrase: str) -> str:
    """A pattern for a phrase that no letter runs into. Emoji and unspaced scripts need no such border."""
    before, after = (regex.match(LETTER, edge, regex.V1) for edge in (phrase[0], phrase[-1]))
    words = r"[\W_]*".join(map(regex.escape, phrase.split()))
    return (f"(?<!{LETTER})" if before else "") + words + (f"(?!{LETTER})" if after else "")


def _as_seen(text: str) -> str:
    """Text as it is displayed, when invisible characters or markdown sit inside a word."""
    return regex.sub(r"[\p{Default_Ignorable_Code_Point}*_~`|\\]", "", text)
