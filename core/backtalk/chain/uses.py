"""The uses of a word or a phrase: all of them, or a fair sample."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import pairwise
from random import Random
from typing import NamedTuple

import regex

from backtalk.chain import searching, usage
from backtalk.chain.chain import Bag, Chain, tagged
from backtalk.chain.indexes import START, TAGGED, numbers_in
from backtalk.chain.record import Record, spaced, wording_of
from backtalk.pacing import paced
from backtalk.redis.scanning import scan
from backtalk.text.tokens import EMOJI, fold
from backtalk.text.wordlist import plain_form

MOST_PAGES = 200
MOST_PAIRS = 4
MOST_BYTES = 150_000
SLICE = 100
MOST_PARTS, MOST_HOLDERS = 4, 500
MISREAD = regex.compile(rf"{EMOJI.pattern}|:[+-]?[0-9]\w*:")


class Use(NamedTuple):
    record: Record
    before: bytes
    after: bytes
    """The neighbouring words, or START at either end of a sentence."""
    gaps: Sequence[str]
    """The gap before each of the phrase's words, and the one after the last."""
    weight: float
    """How many uses it stands for."""


class Sample(NamedTuple):
    uses: list[Use]
    is_whole: bool
    is_total_exact: bool
    """The index counts a single word, however few of its uses are read."""


async def sample(chain: Chain, phrase: Sequence[bytes]) -> Sample:
    """The same sample each time, so that it changes only when the chain does."""
    records, weight = await _holding(chain, phrase)
    uses = [use async for record in paced(records) for use in _uses_in(record, phrase, weight)]
    indexed = _times(phrase[0], records)
    if (former := list(map(_former, phrase))) != list(phrase):
        old, its_weight = await _holding(chain, former)
        needle = spaced(phrase)
        async for record in paced(record for record in old if needle not in record.words):
            uses += _uses_in(record, phrase, its_weight)
    is_whole = {weight, *(use.weight for use in uses)} == {1}
    return Sample(uses, is_whole, is_whole or (len(phrase) == 1 and len(uses) == indexed))


async def words_holding(chain: Chain, parts: Iterable[str]) -> Counter[bytes]:
    """The stored words that have one of a few parts in them, and their counts. Of very many, only some."""
    words: set[bytes] = set()
    for part in list(dict.fromkeys(parts))[:MOST_PARTS]:
        found: list[bytes] = []
        async for some in scan(chain.connection, chain.keys.words, match=f"*{searching.escaped(part)}*"):
            found += some
            if len(found) >= MOST_HOLDERS:
                break
        words.update(found[:MOST_HOLDERS])
    used = await usage.of_words(chain, list(words), pages=0)
    return Counter({word: used[word].count for word in used})


def _former(stored: bytes) -> bytes:
    """A word as formats 1 and 2 stored it. They took `:+1:` for a number, and some emoji for letters."""
    word = stored.decode()
    return plain_form(fold(word).strip(":")).encode() if MISREAD.match(word) else stored


def _uses_in(record: Record, phrase: Sequence[bytes], weight: float) -> Iterator[Use]:
    if ":" in record.gaps or EMOJI.search(record.spellings):  # It may hold `_former` words: split it afresh.
        stored, spacing, spellings = wording_of(record.text)
        record = record._replace(words=stored, gaps=spacing, spellings=spellings)
    if spaced(phrase) in record.words:
        words, gaps, wanted = (record.words + START).split(b" "), record.gap_list(), list(phrase)
        for first, word in enumerate(words):
            if word == wanted[0] and words[first : (end := first + len(wanted))] == wanted:
                yield Use(record, words[first - 1], words[end], gaps[first - 1 : end], weight)


def _times(word: bytes, records: Iterable[Record]) -> int:
    return b"".join([record.words for record in records]).split(b" ").count(word)


async def _holding(chain: Chain, phrase: Sequence[bytes]) -> tuple[list[Record], float]:
    """Messages that may hold a phrase, and how many each of them stands for."""
    if len(phrase) == 1:
        _, [bag] = await chain.bags("words", phrase, MOST_PAGES, Random(0))
        records, _ = await _some_of(chain, set(numbers_in(bag.entries)))
        seen = _times(phrase[0], records)
        return records, max(bag.size / seen, 1) if seen else 1
    suspects, looked_at = await _suspects(chain, phrase)
    records, read = await _some_of(chain, suspects)
    return records, 1 / (looked_at * read)


async def _suspects(chain: Chain, phrase: Sequence[bytes]) -> tuple[set[int], float]:
    """The messages that may hold a phrase's rarest pairs, and the share of the chain that was looked at."""
    pairs = sorted(set(pairwise(phrase)))
    sizes = [bag.size for bag, _ in await chain.pair_bags(pairs, pages=0)]
    rarest_pairs = [pair for _, pair in sorted(zip(sizes, pairs, strict=True))[:MOST_PAIRS]]
    (rarest, tag), *others = await chain.pair_bags(rarest_pairs, MOST_PAGES, Random(0))
    whole = [tagged(bag, its_tag) for bag, its_tag in others if _share_read(bag) == 1]
    return set(tagged(rarest, tag)).intersection(*whole), _share_read(rarest)


def _share_read(bag: Bag) -> float:
    return len(bag.entries) / TAGGED.size / bag.size if bag.size else 1


async def _some_of(chain: Chain, numbers: set[int]) -> tuple[list[Record], float]:
    """As many of some messages as fit, and their share. Their order is scattered, and new ones keep it."""
    scattered = sorted(numbers, key=lambda number: number * 0x9E3779B1 % 2**32)
    records, read, budget = [], 0, MOST_BYTES
    while read < len(scattered) and budget > 0:
        for _, record in await chain.fetch(scattered[read : read + SLICE]):
            records.append(record)
            budget -= len(record.words)
        read += SLICE
    return records, min(read / len(scattered), 1) if scattered else 1
