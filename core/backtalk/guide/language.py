"""Testing whether the model knows a channel's language. Where it does not, it would make answers worse."""

from collections import Counter
from collections.abc import Awaitable, Callable
from math import inf, log
from random import Random
from statistics import median

from backtalk.chain import contents
from backtalk.chain.chain import Chain
from backtalk.speech.habits import Habits
from backtalk.speech.lines import lines_in

MOST_SURPRISE = 0.45
"""For the default model, English chat is between 0.34 and 0.41, and other languages are 0.49 or more."""
MESSAGES, BYTES, LINES = 500, 30_000, 19
SHORTEST, LONGEST = 35, 70


async def surprise(chain: Chain, cost: Callable[[str], Awaitable[float]]) -> float:
    """What a typical line of a chain costs the model, as a share of what it costs by letter counts alone.

    Unlike bits a character, that can be compared between scripts.
    """
    vocabulary, rng = (await Habits.of(chain)).vocabulary, Random(0)
    sample = [record for _, record in await contents.sample(chain, MESSAGES, BYTES, rng)]
    space = b"" if vocabulary.is_unspaced else b" "
    lines = [space.join(line.words).decode() for line in lines_in(sample, vocabulary, MESSAGES)]
    rng.shuffle(lines)
    tested = [line[:LONGEST] for line in sorted(lines, key=_oddness)[:LINES]]
    letters = Counter("".join(lines))
    total = letters.total() + 1
    by_letters = [-sum([log(letters[letter] / total) for letter in line]) for line in tested]
    return median([await cost(line) / plain for line, plain in zip(tested, by_letters, strict=True)] or [inf])


def _oddness(line: str) -> tuple[bool, int]:
    """Code, numbers and very short lines say little about a language."""
    return not line.replace(" ", "").replace("'", "").isalpha(), max(SHORTEST - len(line), 0)
