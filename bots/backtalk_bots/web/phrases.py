"""From what the operator types to the words that a chain holds, and back."""

import re
from collections.abc import Iterable
from typing import NamedTuple, Self

from backtalk.chain import uses
from backtalk.chain.chain import Chain
from backtalk.text.cleaning import printable
from backtalk.text.reading import as_shown
from backtalk.text.tokens import fold, fold_words, split
from backtalk.text.wordlist import plain_form

CUSTOM_EMOJI = re.compile(r"<a?(:\w+:)[0-9]+>")
EMOJI_NAME = re.compile(rf"{CUSTOM_EMOJI.pattern}|(?<![A-Za-z0-9]):\w+:")
"""A whole custom emoji matches too, so that the name inside it does not."""


class Phrase(NamedTuple):
    words: tuple[bytes, ...]
    gaps: tuple[str, ...]
    """The spaces and punctuation between each word and the next."""

    @classmethod
    def of(cls, words: Iterable[bytes], gaps: Iterable[str]) -> Self:
        """Markdown marks beside a space, and the number of spaces, make no difference."""
        return cls(tuple(words), tuple(re.sub(r"\s+", " ", as_shown(g)) if " " in g else g for g in gaps))

    @classmethod
    async def typed(cls, chain: Chain, text: str) -> Self:
        parts = (await with_emoji_ids(chain, printable(text))).split()
        _, bags = await chain.bags("words", [fold_words([part]).encode() for part in parts], pages=0)
        words, gaps = [], [""]
        for part, bag in zip(parts, bags, strict=True):
            # A stored word is taken as it is, since it may not survive being split again: `:d` would be `d`.
            its_words, its_gaps = ([part], ["", ""]) if bag.size else split(part)
            words += its_words
            gaps[-1:] = [f"{gaps[-1]} {its_gaps[0]}", *its_gaps[1:]]
        return cls.of(fold_words(words).encode().split(), gaps[1:-1])

    def __str__(self) -> str:
        """As someone would type it: `:D` for `:d`."""
        words = (word.decode() for word in self.words)
        typed = (w.upper() if plain_form(w) != w == plain_form(w.upper()) else w for w in words)
        return "".join(gap + word for gap, word in zip(("", *self.gaps), typed, strict=True))


async def with_emoji_ids(chain: Chain, text: str) -> str:
    """The text with the commonest custom emoji of each `:name:`, unless people wrote the name by itself."""
    if not (names := {fold(match[0]) for match in EMOJI_NAME.finditer(text) if not match[1]}):
        return text
    _, bags = await chain.bags("words", [name.encode() for name in sorted(names)], pages=0)
    unknown = [name for name, bag in zip(sorted(names), bags, strict=True) if not bag.size]
    rarest_first = reversed((await uses.words_holding(chain, unknown)).most_common())
    emoji = {
        match[1]: match[0] for word, _ in rarest_first if (match := CUSTOM_EMOJI.fullmatch(word.decode()))
    }
    return EMOJI_NAME.sub(lambda name: emoji.get(fold(name[0]), name[0]), text)
