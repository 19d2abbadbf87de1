"""What the bot was told, read in the same way as what it has learned."""

from dataclasses import dataclass
from itertools import pairwise
from typing import Self

from backtalk.chain.record import GAP_END, Record, spaced
from backtalk.speech.copying import copies
from backtalk.speech.habits import Habits
from backtalk.speech.lines import lines_of
from backtalk.speech.vocabulary import AUXILIARIES, Words
from backtalk.text.cleaning import LONGEST_MESSAGE, own_words, printable
from backtalk.text.tokens import LINE, fold, fold_words, split
from backtalk.text.wordlist import plain_form

MOST_CHARACTERS, MOST_WORDS = 800, 120
LONGEST_NAME = 100
SHORT = 28
"""Bytes of words, up to which a prompt may be small talk."""


@dataclass
class Prompt:
    text: str
    """Its start, on one line and in lower case."""
    words: Words
    """Without the name of anyone whom it addresses."""
    gist: Words
    """The words that similar messages are sought by: the start of its last question, or else its start."""
    asks: bool
    nameable: frozenset[bytes]
    """The words of the names that an answer may hold."""

    @classmethod
    def of(cls, text: str, habits: Habits, asker: str = "") -> Self:
        text = text[:LONGEST_MESSAGE]
        text = (own_words(text) or printable(text))[:MOST_CHARACTERS]
        words, gaps = split(LINE + text)
        folded = f"{fold_words(words[:MOST_WORDS])} ".encode()
        record = Record(folded, "", "", 0, GAP_END.join(gaps[1 : MOST_WORDS + 1]), "")
        lines = list(lines_of(record, habits.vocabulary))
        named = {at: name for line in lines for at, name in line.names.items()}
        said = tuple(
            word
            for line in lines
            for at, word in enumerate(line.words, line.first)
            if at not in named or (at > line.first and named[at] == word)
        )
        questions = [line.words for line in lines if line.asks or line.words[0] in AUXILIARIES]
        return cls(
            " ".join(fold(text).split()),
            said,
            [said, *questions][-1][: int(0.7 * habits.length) + 1],
            bool(questions),
            frozenset([*said, *plain_form(printable(asker[:LONGEST_NAME])).encode().split()]),
        )

    @property
    def is_short(self) -> bool:
        return len(b" ".join(self.words)) <= SHORT

    @property
    def independence(self) -> float:
        """By what factor a word of the earlier lines must outweigh its own words to become the topic."""
        return len(self.words) ** 2 / 30 if self.asks and len(self.words) < 4 else 2

    def is_echoed_by(self, words: Words, asks: bool) -> bool:
        """Whether a sentence does little but say the prompt back, or ask its question back."""
        if words == self.words or (asks and self.asks and set(pairwise(words)) & set(pairwise(self.words))):
            return True
        if len(words) > 1 and sum([word not in self.words for word in words]) < 0.35 * len(words):
            return True
        return len(self.words) > 2 and (
            copies(self.words, spaced(words)) or copies(words, spaced(self.words))
        )
