"""Which bags a message is entered in. Learning adds these entries, and unlearning removes the same ones.

A bag lists message numbers in rising order, once for each occurrence, so a uniform draw from it is a
draw in proportion to frequency. Pairs and ids are too many to have a bag each. They share a fixed
number of bags by their hash, and each entry carries the rest of that hash as a tag.
"""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from itertools import pairwise
from math import ceil
from struct import Struct, unpack
from typing import NamedTuple

from backtalk.chain.record import Record

START = b"\n"
BAGS_AT_ONCE, BYTES_AT_ONCE = 1_000, 200_000

# All of these are part of the stored format.
PAGE = 126  # Entries to a page; its bytes just fill one of the allocator's size classes.
BLOCK = 64  # Consecutive messages to a bag of times.
MODULUS = 1_073_741_789
PAIR_BAGS = 40_009
ID_BAGS = 16_411

NUMBER = Struct("<I")
TAGGED = Struct("<IH")
TIMED = Struct("<Id")
SHORT = Struct("<H")
COUNT = NUMBER.size  # Bytes that open a head.
LABEL = NUMBER.size + 1  # Bytes for each page in a directory.

Named = dict[bytes, bytearray]
Hashed = dict[int, bytearray]
Entries = tuple[Sequence[bytes], Sequence[bytes | bytearray]]
"""The names of some bags, and packed entries for each."""

_as_number = int.from_bytes


class Index(NamedTuple):
    name: str
    letter: bytes
    """What its pages' fields begin with."""
    width: int
    ranks: tuple[str, ...] = ()
    """The sorted sets that rank its bags."""

    def split(self, entries: bytes) -> list[bytes]:
        return [entries[at : at + self.width] for at in range(0, len(entries) - self.width + 1, self.width)]

    def scores(self, entries: bytes, paged: int) -> list[float | None]:
        """A bag's score in each of `ranks`."""
        if self.name == "times":
            times = [time for _, time in TIMED.iter_unpack(entries)]
            return [min(times, default=None), max(times, default=None)]
        return [paged or None for _ in self.ranks]


INDEXES = (
    Index("words", b"w", NUMBER.size, ("top",)),
    Index("pairs", b"p", TAGGED.size),
    Index("ids", b"i", TAGGED.size),
    Index("authors", b"a", NUMBER.size),
    Index("threads", b"t", NUMBER.size),
    Index("times", b"m", TIMED.size, ("oldest", "newest")),
)


def place(text: bytes, bags: int) -> tuple[int, int]:
    """The tag and the bag of a pair or an id."""
    return divmod(_as_number(text) % MODULUS, bags)


def entries(numbers: Sequence[int], records: Sequence[Record]) -> dict[str, Entries]:
    """For each index but that of times, the bags that some numbered records belong in."""
    return origin_entries(numbers, records) | text_entries(numbers, [record.words for record in records])


def text_entries(numbers: Sequence[int], texts: Sequence[bytes]) -> dict[str, Entries]:
    """Those of words and pairs, given each record's `words`."""
    words: Named = defaultdict(bytearray)
    pairs: Hashed = defaultdict(bytearray)
    tagged, spaced = TAGGED.pack, b" ".join
    for number, text in zip(numbers, texts, strict=True):
        entry = NUMBER.pack(number)
        for sentence in text.split(START)[1:]:
            words[START] += entry
            spoken = sentence.split()
            for word in spoken:
                words[word] += entry
            for pair in map(_as_number, map(spaced, pairwise(spoken))):
                pair %= MODULUS  # `place`, spelled out because this loop is hot.
                pairs[pair % PAIR_BAGS] += tagged(number, pair // PAIR_BAGS)
    return {"words": _named(words), "pairs": _hashed(pairs)}


def origin_entries(numbers: Sequence[int], records: Sequence[Record]) -> dict[str, Entries]:
    """Those of ids, authors and threads."""
    authors: Named = defaultdict(bytearray)
    threads: Named = defaultdict(bytearray)
    ids: list[tuple[int, str]] = []
    for number, record in zip(numbers, records, strict=True):
        ids.append((number, record.id))
        for edit_id in record.edit_ids:
            ids.append((number, edit_id))
        if record.author:
            authors[record.author.encode()] += NUMBER.pack(number)
        if record.thread:
            threads[record.thread.encode()] += NUMBER.pack(number)
    return {"ids": id_entries(ids), "authors": _named(authors), "threads": _named(threads)}


def id_entries(ids: Iterable[tuple[int, str]]) -> Entries:
    bags: Hashed = defaultdict(bytearray)
    for number, id in ids:
        tag, bag = place(id.encode(), ID_BAGS)
        bags[bag] += TAGGED.pack(number, tag)
    return _hashed(bags)


def in_steps(found: dict[str, Entries]) -> list[dict[str, Entries]]:
    """Some entries, cut into as much at a time as one command may change."""
    steps: list[dict[str, Entries]] = []
    for index, (names, packed) in found.items():
        size = sum(map(len, names)) + sum(map(len, packed))
        count = min(ceil(max(len(names) / BAGS_AT_ONCE, size / BYTES_AT_ONCE)), len(names))
        # The commonest words come first, so the bags are dealt out like cards.
        steps += [{index: (names[at::count], packed[at::count])} for at in range(count)]
    return steps


def _named(bags: Named) -> Entries:
    return list(bags), list(bags.values())


def _hashed(bags: Hashed) -> Entries:
    return list(map(SHORT.pack, bags)), list(bags.values())


def numbers_in(packed: bytes) -> tuple[int, ...]:
    """The message numbers in a bag of words, authors or threads."""
    return unpack(f"<{len(packed) // NUMBER.size}I", packed)
