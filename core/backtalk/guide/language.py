"""Testing whether the model knows a channel's language. Where it does not, it would make answers worse."""

from collections import Counter
from collections.abc import Awaitable, Callable
from math import log
from random import Random

from backtalk.chain import contents
from backtalk.chain.chain import Chain
from backtalk.speech.habits import Habits
from backtalk.speech.lines import lines_in

MOST_SURPRISE = 0.48
"""For the default model, English chat is between 0.35 and 0.45, and other languages are over 0.5."""
MESSAGES, BYTES, LINES = 500, 30_000, 24
SHORTEST, LONGEST = 20, 60


async def surprise(chain: Chain, cost: Callable[[str], Awaitable[float]]) -> float:
    """What some of a chain's lines cost the model, as a share of what they cost by letter counts alone.

    Unlike bits a character, that can be compared between scripts.
    """
    vocabulary, rng = (await Habits.of(chain)).vocabulary, Random(0)
    sample = [record for _, record in await contents.sample(chain, MESSAGES, BYTES, rng)]
    space = b"" if vocabulary.is_unspaced else b" "
    lines = [space.join(line.words).decode() for line in lines_in(sample, vocabulary, MESSAGES)]
    rng.shuffle(lines)
    tested = [line[:LONGEST] for line in sorted(lines, key=_is_unusual)[:LINES]]
    letters = Counter("".join(lines))
    total = letters.total() + 1
    by_letters = -sum([log(letters[letter] / total) for letter in "".join(tested)])
    return sum([await cost(line) for line in tested]) / (by_letters or 1)


def _is_unusual(line: str) -> bool:
    """Whether it is very short or long, or holds code or numbers, which say little about a language."""
    return not (SHORTEST <= len(line) <= LONGEST and line.replace(" ", "").replace("'", "").isalpha())
