"""What a chain holds: its counts, its words and its authors."""

import re
from collections import Counter
from collections.abc import AsyncIterator, Iterable, Sequence
from random import Random
from typing import NamedTuple

from backtalk.chain.chain import Chain
from backtalk.chain.excerpt import Excerpt
from backtalk.chain.indexes import NUMBER, PAGE, START, numbers_in
from backtalk.events import User
from backtalk.redis.scanning import scan
from backtalk.text.tokens import fold
from backtalk.text.withholding import may_show
from backtalk.text.wordlist import WordList

AUTHOR_MESSAGES = 2_000
"""How many of a person's latest messages stand for them."""
YOUNG_VOCABULARY = 20_000
"""The most words to look through when few are common enough to be ranked."""


class Counts(NamedTuple):
    messages: int
    words: int
    authors: int


async def counts(chain: Chain) -> Counts:
    keys = (chain.keys.messages, chain.keys.words, chain.keys.authors)
    messages, words, authors = await chain.connection.call_all([("HLEN", key) for key in keys])
    return Counts(messages, max(words - 1, 0), authors)  # START is not a word.


async def top_words(chain: Chain, count: int, blocked: WordList) -> list[tuple[str, int]]:
    """The commonest words and their exact counts."""
    wanted = 2 * count + len(blocked.words) + 1  # Some may not be shown.
    ranked = await chain.connection.call("ZRANGE", chain.keys.top, wanted, wanted, "REV", "WITHSCORES")
    tally: Counter[bytes] = Counter()
    if ranked:  # A rank leaves out the word's newest page, so close rivals must be counted too.
        rivals = await chain.connection.call(
            "ZRANGE", chain.keys.top, float(ranked[1]) - PAGE, "inf", "BYSCORE"
        )
        _, bags = await chain.bags("words", rivals, pages=0)
        tally.update({word: bag.size for word, bag in zip(rivals, bags, strict=True)})
    else:
        async for word, head in _scan(chain, chain.keys.words):
            tally[word] = NUMBER.unpack_from(head)[0] + len(head) // NUMBER.size - 1
            if len(tally) >= YOUNG_VOCABULARY:
                break
    return commonest(tally, count, blocked)


async def typical_words(chain: Chain, count: int, blocked: WordList) -> list[tuple[str, int]]:
    """The words that say most about the channel, and their exact counts."""
    return await top_words(chain, count, blocked)


def commonest(tally: Counter[bytes], count: int, blocked: WordList) -> list[tuple[str, int]]:
    top: list[tuple[str, int]] = []
    for word, times in sorted(tally.items(), key=lambda item: (-item[1], item[0])):
        if word != START and may_show(word.decode()) and not blocked.found_in(word.decode()):
            top.append((word.decode(), times))
            if len(top) == count:
                break
    return top


async def words_containing(chain: Chain, fragment: str) -> list[bytes]:
    return [word async for word, _ in _scan(chain, chain.keys.words, f"*{_escaped(fragment)}*")]


async def around(chain: Chain, word: bytes, pages: int, rng: Random | None = None) -> tuple[int, Excerpt]:
    """How often a word occurs, and the messages that hold it: all of them, or some pages' worth."""
    _, [bag] = await chain.bags("words", [word], pages, rng)
    return bag.size, await excerpt(chain, dict.fromkeys(numbers_in(bag.entries)))


async def by_author(chain: Chain, author: str) -> Excerpt:
    """A person's latest messages."""
    return await excerpt(chain, await latest_by(chain, author))


async def latest_by(chain: Chain, author: str) -> Sequence[int]:
    numbers = await chain.numbers("authors", author.encode(), pages=2 * AUTHOR_MESSAGES // PAGE + 2)
    return numbers[-AUTHOR_MESSAGES:]


async def excerpt(chain: Chain, numbers: Iterable[int]) -> Excerpt:
    return Excerpt([record for _, record in await chain.fetch(numbers)])


async def users(chain: Chain, ids: Sequence[str]) -> list[User]:
    """Authors, with the names that they were last seen under."""
    names = await chain.connection.call("HMGET", chain.keys.names, *ids) if ids else []
    return [User(id=id, name=(name or b"").decode()) for id, name in zip(ids, names, strict=True)]


async def authors_like(chain: Chain, word: str) -> list[User]:
    """The authors whose id or name holds a typed word, in any case."""
    word = fold(word.lstrip("@").rstrip(":,"))
    letters = "".join(f"[{c}{c.upper()}]" if c.isalpha() else _escaped(c) for c in word)
    ids = {id async for id, name in _scan(chain, chain.keys.names) if word in fold(name.decode())}
    async for id, _ in _scan(chain, chain.keys.authors, f"*{letters}*" if word.isascii() else "*"):
        if word in fold(id.decode()):
            ids.add(id)
    return await users(chain, [id.decode() for id in ids])


def _escaped(text: str) -> str:
    return re.sub(r"([*?\[\]\\])", r"\\\1", text)


async def _scan(chain: Chain, key: str, match: str = "*") -> AsyncIterator[tuple[bytes, bytes]]:
    async for fields in scan(chain.connection, key, match=match):
        for field in fields.items():
            yield field
