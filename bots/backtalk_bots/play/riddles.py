"""Finding a line for `guess` in which only the wording tells whether a person wrote it.

Each time, it finds a real line and one of the bot's that look alike, and only then tosses a coin. So
neither the look of the line nor the time that it took says which it is.
"""

from collections.abc import Container, Iterable
from typing import NamedTuple

import regex

from backtalk import UNSPACED_LETTER, BacktalkError, Context, Corpus, Sentence

SAMPLED = 400
MOST_TRIES = 30
FEWEST_WORDS, MOST_WORDS = 5, 25
LIKE_LENGTH = 0.2

WORD = regex.compile(
    rf"{UNSPACED_LETTER.pattern}|[[\p{{L}}\p{{M}}\p{{N}}]--{UNSPACED_LETTER.pattern}]+", regex.V1
)
TELLTALE = regex.compile(r"[\n@*_~`|<>\[\]{}#\\/=]|:\w+:|^\S+:|\w\.\w\w|  ")
"""More lines than one, a call to someone, an address, code or markup."""
COMMA = regex.compile(r"[,;、，،]| [-–—] ")
INNER_STOP = regex.compile(r"[.!?。！？…]+ *\w")
PICTURE = regex.compile(r"\p{Extended_Pictographic}|[:;]-?[()DP]")


class Riddle(NamedTuple):
    line: Sentence
    is_real: bool


class Look(NamedTuple):
    """What one sees of a line without reading it."""

    has_capital: bool
    ending: str
    commas: int
    """Up to two. The bot often joins its pieces at one."""
    has_two_sentences: bool
    has_picture: bool
    has_aside: bool

    @classmethod
    def of(cls, line: str) -> "Look":
        return cls(
            has_capital=line[0].isupper(),
            ending=line[-1] if line[-1] in ".!?。！？" else "letter" if line[-1].isalnum() else "symbol",
            commas=min(len(COMMA.findall(line)), 2),
            has_two_sentences=bool(INNER_STOP.search(line)),
            has_picture=bool(PICTURE.search(line)),
            has_aside=any(mark in line for mark in '("“«'),
        )


async def find_riddle(ctx: Context, corpus: Corpus, seen: Container[str]) -> Riddle:
    """A real line or one of the bot's. No real one is among the `seen` ids, or was said just now."""
    names = Names([*ctx.bot.names(ctx.room), *(one.name or one.id for one in await corpus.authors())])
    recent = {message.id for message in await ctx.recent_lines()}
    sample = [one for one in await corpus.sample(SAMPLED) if one.id not in seen and one.id not in recent]
    for _ in range(MOST_TRIES if sample else 0):
        own = await corpus.speaker.say()
        is_spliced = len({source.id for source in own.sources}) > 1
        if not (is_spliced and _is_fair(own, names)) or await corpus.holds(own):
            continue
        look = Look.of(own)
        for real in sample:
            is_near = abs(len(real.text) - len(own)) <= LIKE_LENGTH * len(own)
            is_alike = is_near and Look.of(real.text) == look
            if is_alike and _is_fair(real.text, names) and not await corpus.names_someone(real.text):
                return Riddle(corpus.quote(real), True) if ctx.bot.chance(50) else Riddle(own, False)
    raise BacktalkError("I do not know enough here to fool anyone yet. Try again when people have said more.")


class Names:
    """The names that would give a line away, since the bot's own sentences name nobody."""

    def __init__(self, names: Iterable[str]) -> None:
        spelled = [words for name in names if (words := _words(name))]
        first_names = [words[:1] for words in spelled if len(words[0]) > 2]
        self._phrases = {" ".join(words) for words in spelled + first_names}

    def found_in(self, line: str) -> bool:
        words = _words(line)
        runs = (words[start:end] for end in range(len(words) + 1) for start in range(end))
        return not self._phrases.isdisjoint(map(" ".join, runs))


def _is_fair(line: str, names: Names) -> bool:
    words = len(_words(line)) - len(UNSPACED_LETTER.findall(line)) / 2  # Two of those make about a word.
    return FEWEST_WORDS <= words <= MOST_WORDS and not (TELLTALE.search(line) or names.found_in(line))


def _words(text: str) -> list[str]:
    return WORD.findall(text.casefold())
