"""Bags exactly as the server holds them, and the rules of their shape. `bags.lua` describes the layout."""

from collections import defaultdict
from collections.abc import AsyncIterator, Collection, Sequence
from typing import NamedTuple

from backtalk.chain.chain import Chain
from backtalk.chain.indexes import LABEL, NUMBER, PAGE, Index
from backtalk.redis.scanning import scan
from backtalk.upkeep import scripts

READ_AT_ONCE = 500
"""Bags and pages to a call."""


def number_of(entry: bytes) -> int:
    return int.from_bytes(entry[: NUMBER.size], "little")


class StoredBag(NamedTuple):
    of: Index
    next_number: int
    """The chain's, when the bag was read."""
    name: bytes
    head: bytes | None
    directory: bytes
    pages: list[bytes | None]
    strays: list[bytes]
    ranks: list[bytes | None]
    named: bool

    @property
    def entries(self) -> bytes:
        parts = [*filter(None, self.pages), (self.head or b"")[NUMBER.size :]]
        return b"".join([part[: len(part) - len(part) % self.of.width] for part in parts])

    def flaw(self) -> str:
        """What is wrong with its shape, whatever it ought to hold."""
        width, head, pages = self.of.width, self.head, [page for page in self.pages if page is not None]
        paged, tail = number_of(head or b""), (head or b"")[NUMBER.size :]
        if self.strays:
            return "pages that no directory lists"
        if len(pages) * LABEL != len(self.directory):
            return "missing pages"
        if any(len(part) % width or len(part) > PAGE * width for part in (*pages, tail)):
            return "pages of the wrong size"
        if paged * width != sum(map(len, pages)) or (pages and not paged):
            return "a wrong count"
        if head is not None and not (paged or tail):
            return "an empty head"
        if pages and not self._is_labelled_in_order(pages, tail):
            return "wrong labels"
        if [None if rank is None else float(rank) for rank in self.ranks] != self.of.scores(tail, paged):
            return "a wrong rank"
        return "a name but no messages" if self.named and head is None else ""

    def _is_labelled_in_order(self, pages: Sequence[bytes], tail: bytes) -> bool:
        marks = []
        for place, page in enumerate(pages):
            marks += [page, page[-self.of.width :], self.directory[place * LABEL : (place + 1) * LABEL]]
        numbers = [number_of(mark) for mark in (*marks, tail) if mark]
        return numbers == sorted(numbers)


async def inspect(
    chain: Chain, index: Index, names: Sequence[bytes], fields: Sequence[Collection[bytes]]
) -> list[StoredBag]:
    request = {"index": index.name, "names": names, "ranks": index.ranks, "fields": list(map(list, fields))}
    next_number, bags = await chain.run(scripts.INSPECT, request)
    return [StoredBag(index, int(float(next_number or 0)), *bag) for bag in bags]


async def every_bag(chain: Chain, index: Index, expected: Collection[bytes]) -> AsyncIterator[StoredBag]:
    """The expected bags, and any other that has left a trace in any key."""
    connection, names = chain.connection, set(expected)
    traces = [(index.name, "HSCAN"), *((rank, "ZSCAN") for rank in index.ranks)]
    for key, command in traces + [("names", "HSCAN")] * (index.name == "authors"):
        async for found in scan(connection, getattr(chain.keys, key), command):
            names.update(found)
    fields: dict[bytes, list[bytes]] = defaultdict(list)
    letters = (index.letter + index.letter.upper()).decode()
    async for found in scan(connection, chain.keys.pages, match=f"[{letters}]*"):
        for field in found:
            if field.startswith(index.letter):
                fields[field[1 + LABEL :]].append(field)
            else:
                names.add(field[1:])

    waiting = list(names | fields.keys())
    while waiting:
        some, size = [], 0
        while waiting and size < READ_AT_ONCE:
            some.append(waiting.pop())
            size += 1 + len(fields.get(some[-1], ()))
        for bag in await inspect(chain, index, some, [fields.get(name, ()) for name in some]):
            yield bag
