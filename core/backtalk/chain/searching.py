"""Finding words and authors by part of their spelling."""

import re
from collections.abc import AsyncIterator

from backtalk.chain import scripts
from backtalk.chain.chain import Chain
from backtalk.pacing import paced
from backtalk.redis.scanning import SLICE
from backtalk.text.tokens import fold

APART = "\0"
SOME_WORDS = re.compile(f"(?s).{{1,8000}}[^{APART}]*")
SLICE_BYTES = 100_000
MOST_FOUND = 500
LONGEST_FOUND = 100
MOST_LOOKS, LOOK = 200, 500
"""How much of a vocabulary is searched for a pattern, and at a time. Long words are slow to rule out."""


async def some_fields(chain: Chain, key: str) -> list[str]:
    """As many of the words or the authors as one look finds: in most channels, every author."""
    return [field async for fields, _ in _slices(chain, key, most=1) for field in fields.split(APART)]


async def vocabulary(chain: Chain) -> AsyncIterator[list[str]]:
    """Every word, as many at a time as can be searched in a moment."""
    async for words, _ in _slices(chain, "words"):
        async for some in paced(SOME_WORDS.findall(words)):
            yield some.split(APART)


async def words_spelled_with(chain: Chain, letters: str) -> list[str]:
    """The shortest words that hold these letters in this order."""
    pattern = "*" + "*".join(map(escaped, letters)) + "*"
    found = [
        word
        async for words, _ in _slices(chain, "words", pattern, MOST_LOOKS, count=LOOK)
        for word in words.split(APART)
        if len(word) <= LONGEST_FOUND
    ]
    return sorted(found, key=len)[:MOST_FOUND]


async def author_ids(chain: Chain, part: str) -> list[str]:
    """Authors whose id or name holds some folded text. Those that begin with it as a word come first."""
    part = part[:LONGEST_FOUND]
    any_case = "".join(f"[{c}{c.upper()}]" if c.isalpha() else escaped(c) for c in part)
    first_word = re.compile(f"{APART}{re.escape(part)}(?=[ {APART}])")
    best: list[str] = []
    others: list[str] = []
    for key, match in (("names", "*"), ("authors", f"*{any_case}*" if part.isascii() else "*")):
        async for fields, names in _slices(chain, key, match, values=key == "names"):
            labels = fold(f"{APART}{names or fields}{APART}")
            if part in labels and (len(others) < MOST_FOUND or first_word.search(labels)):
                for id, label in zip(fields.split(APART), labels.split(APART)[1:], strict=False):
                    if part in label:
                        (best if label.partition(" ")[0] == part else others).append(id)
    return list(dict.fromkeys(best[:MOST_FOUND] + others[:MOST_FOUND]))


def escaped(text: str) -> str:
    """Text as it stands in one of Redis's patterns."""
    return re.sub(r"([*?\[\]\\])", r"\\\1", text)


async def _slices(
    chain: Chain, key: str, match: str = "*", most: int = -1, *, values: bool = False, count: int = SLICE
) -> AsyncIterator[tuple[str, str]]:
    cursor = None
    while cursor != b"0" and most:
        request = [key, cursor or "0", match, values, count, SLICE_BYTES]
        cursor, fields, found = await chain.run(scripts.FIELDS, request)
        most -= 1
        if fields:
            yield fields.decode(), found.decode()
