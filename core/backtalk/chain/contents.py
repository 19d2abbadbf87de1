"""What a chain holds: its counts, its words and its authors."""

from collections import Counter
from collections.abc import AsyncIterator, Iterable, Sequence
from itertools import islice, pairwise
from random import Random
from typing import NamedTuple

from backtalk.chain import searching, usage
from backtalk.chain.chain import Chain, batches
from backtalk.chain.excerpt import Excerpt
from backtalk.chain.indexes import NUMBER, PAGE, START, numbers_in
from backtalk.chain.names import LONGEST_NAME, name_digest
from backtalk.chain.record import Record, Stored
from backtalk.events import User
from backtalk.pacing import paced
from backtalk.redis.scanning import scan
from backtalk.text.tokens import fold
from backtalk.text.withholding import may_show
from backtalk.text.wordlist import WordList, plain_form

AUTHOR_MESSAGES = 2_000
"""How many of a person's latest messages stand for them."""
EXCERPT_BYTES = 200_000
RUN = 63
"""Messages in a row, in a sample."""
RIVALS = 50
TYPICAL_MESSAGES, TYPICAL_BYTES, TYPICAL_WORDS = 700, 50_000, 250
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


async def every_author(chain: Chain) -> AsyncIterator[tuple[str, str]]:
    """Each author's id and name. It reads them all, so it is for the operator and not for commands."""
    names = {id: name async for id, name in _scan(chain, chain.keys.names)}
    async for id, _ in _scan(chain, chain.keys.authors):
        yield id.decode(), names.get(id, b"").decode()


async def top_words(chain: Chain, count: int, blocked: WordList) -> list[tuple[str, int]]:
    """The commonest words and their exact counts."""
    looked_at = count + RIVALS
    while True:
        # A rank leaves out the word's newest page, so one that was not looked at may have a page more.
        ranked = await chain.connection.call("ZRANGE", chain.keys.top, 0, looked_at, "REV", "WITHSCORES")
        used = await usage.of_words(chain, ranked[::2], pages=0)
        tally = Counter({word: used[word].count for word in used})
        are_all = len(ranked) <= 2 * looked_at
        top = commonest(tally, count, blocked)
        if len(top) == count and (not top or top[-1][1] > PAGE + (0 if are_all else float(ranked[-1]))):
            return top
        if are_all:
            break
        looked_at *= 4
    async for word, head in _scan(chain, chain.keys.words):
        tally[word] = NUMBER.unpack_from(head)[0] + len(head) // NUMBER.size - 1
        if len(tally) >= YOUNG_VOCABULARY:
            break
    return commonest(tally, count, blocked)


async def typical_words(chain: Chain, count: int, blocked: WordList) -> list[tuple[str, int]]:
    """The common words that are most often a subject here, and their exact counts, commonest first."""
    records = [record for _, record in await sample(chain, TYPICAL_MESSAGES, TYPICAL_BYTES, Random(0))]
    seen = Counter(b"".join([record.words for record in records]).split())
    authors = await users(chain, list({record.author for record in records}))
    names = await name_words(chain, authors, records)
    words = [
        word
        for word, _ in seen.most_common(TYPICAL_WORDS)
        if word.decode()[0].isalpha() and word not in names
    ]
    recurring = sum([seen[word] > 1 for word in words])
    used = await usage.of_words(chain, words[: max(recurring, 3 * count)], pages=1)

    last = Counter([record.words.rsplit(maxsplit=1)[-1] for record in records])

    def typicality(word: bytes) -> float:
        """Unlike the words that carry the grammar, subjects are long, come in bursts and can come last."""
        can_end = min((last[word] + 0.2) / (seen[word] + 2), 0.15)
        return float(used[word].count ** 0.6 * used[word].telling * can_end**0.5 * min(len(word.decode()), 6))

    typical = (
        word for word in sorted(used, key=typicality, reverse=True) if not blocked.found_in(word.decode())
    )
    return commonest(Counter({word: used[word].count for word in islice(typical, count)}), count, blocked)


def commonest(tally: Counter[bytes], count: int, blocked: WordList) -> list[tuple[str, int]]:
    top: list[tuple[str, int]] = []
    for word, times in sorted(tally.items(), key=lambda item: (-item[1], item[0])):
        if word != START and may_show(word.decode()) and not blocked.found_in(word.decode()):
            top.append((word.decode(), times))
            if len(top) == count:
                break
    return top


async def by_author(chain: Chain, author: str) -> Excerpt:
    """A person's latest messages."""
    return await excerpt(chain, await latest_by(chain, author))


async def latest_by(chain: Chain, author: str) -> Sequence[int]:
    numbers = await chain.numbers("authors", author.encode(), pages=2 * AUTHOR_MESSAGES // PAGE + 2)
    return numbers[-AUTHOR_MESSAGES:]


async def excerpt(chain: Chain, numbers: Iterable[int]) -> Excerpt:
    """Some messages, or the last of them if they are long."""
    return Excerpt([record for _, record in reversed(await _read(chain, list(numbers)[::-1], EXCERPT_BYTES))])


async def sample(chain: Chain, count: int, budget: int, rng: Random) -> list[Stored]:
    """Runs of messages from all over the channel's history, with up to about `budget` bytes of words."""
    _, [bag] = await chain.bags("words", [START], pages=4 * count // PAGE, rng=rng)
    numbers = sorted(set(numbers_in(bag.entries)))
    runs = [numbers[start : start + RUN] for start in range(0, len(numbers), RUN)]
    return await _read(
        chain, [number for run in rng.sample(runs, len(runs)) for number in run][:count], budget
    )


async def _read(chain: Chain, numbers: Sequence[int], budget: int) -> list[Stored]:
    return next(batches(await chain.skim(numbers), budget, lambda stored: len(stored.record.words)), [])


async def people(chain: Chain, ids: Iterable[str]) -> list[User]:
    """These authors, and as many others as one look finds: in most channels, everyone."""
    return await users(chain, sorted({*ids, *await searching.some_fields(chain, "authors")}))


async def users(chain: Chain, ids: Sequence[str]) -> list[User]:
    """Authors, with the names that they were last seen under."""
    names = await chain.connection.call("HMGET", chain.keys.names, *ids) if ids else []
    return [User(id=id, name=(name or b"").decode()) for id, name in zip(ids, names, strict=True)]


async def plain_names(people: Iterable[User]) -> list[tuple[str, str]]:
    """Each person's id with that id, and with their name, as a message's words would hold them."""
    return [
        (person.id, plain_form(label))
        async for person in paced(people)
        for label in {person.id, person.name}
        if 0 < len(label) <= LONGEST_NAME
    ]


async def former_names(chain: Chain) -> set[int]:
    """The `name_digest` of each plain name that has left the chain, by a removal or by a change of name.

    A name of several words also has the digest of its first two words and a space.
    """
    return set(map(int, await chain.connection.call("ZRANGE", chain.keys.former, 0, -1)))


async def name_words(chain: Chain, people: Iterable[User], records: Iterable[Record]) -> set[bytes]:
    """The words of some people's names, and of the former names that some messages hold."""
    words = {word for _, name in await plain_names(people) for word in name.encode().split()}
    if former := await former_names(chain):
        said = b"".join([record.words for record in records]).split()
        words.update(word for word in set(said) if name_digest(word) in former)
        words.update(*[pair for pair in set(pairwise(said)) if name_digest(b"%b %b " % pair) in former])
    return words


async def authors_like(chain: Chain, word: str) -> list[User]:
    """The authors whose id or name holds a typed word, in any case. Of hundreds, the likeliest."""
    return await users(chain, await searching.author_ids(chain, fold(word.lstrip("@").rstrip(":,"))))


async def _scan(chain: Chain, key: str) -> AsyncIterator[tuple[bytes, bytes]]:
    async for fields in scan(chain.connection, key):
        for field in fields.items():
            yield field
