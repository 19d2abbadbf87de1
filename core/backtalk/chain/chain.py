"""One channel's chain in Redis: lookups and walks, on top of its writes. It applies no policy."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Sequence
from itertools import pairwise
from random import Random
from typing import Any, NamedTuple, TypeVar

from backtalk.chain import indexes, scripts
from backtalk.chain.excerpt import ROAMING, STEP_BYTES, WALK_BUDGET, Excerpt, Trail
from backtalk.chain.indexes import NUMBER, PAIR_BAGS, SHORT, TAGGED
from backtalk.chain.record import Record, Stored, spaced
from backtalk.chain.writing import Writer

OVERHEAD = 16  # What each message adds to the size of a batch.

# The most work for one read, so that none holds the server for long.
FETCH_COUNT = 250
PAGES_AT_ONCE = 250
SKIM_COUNT, SKIM_BYTES = 32, 400_000
PHRASE_PAGES = 32
MOST_REPEATS = 10
MOST_SUSPECTS = 500

Item = TypeVar("Item")


class Bag(NamedTuple):
    size: int
    entries: bytes


class Chain(Writer):
    async def size(self) -> int:
        return int(await self.connection.call("HLEN", self.keys.messages))

    async def find(self, ids: Sequence[str]) -> dict[str, Stored]:
        """The messages that have these ids, or whose edits do."""
        return {
            ids[start + place]: Stored(NUMBER.unpack(number)[0], Record.unpack(packed))
            for start in range(0, len(ids), FETCH_COUNT)
            for place, number, packed in await self._find(ids[start : start + FETCH_COUNT])
        }

    async def _find(self, ids: Sequence[str]) -> Any:
        return await self.run(scripts.FIND, [ids, indexes.id_entries(enumerate(ids))])

    async def fetch(self, numbers: Iterable[int]) -> list[Stored]:
        """Those of the numbered messages that still exist."""
        return [stored async for some in self.stream(list(numbers)) for stored in some]

    async def skim(self, numbers: Iterable[int]) -> list[Stored]:
        """Like `fetch`, but it stops after about `SKIM_BYTES`, so the later messages may be missing."""
        if len(wanted := list(numbers)) <= SKIM_COUNT:
            return await self.fetch(wanted)
        found = await self.run(scripts.SKIM, [b"".join(map(NUMBER.pack, wanted)), SKIM_BYTES])
        return [Stored(n, Record.unpack(packed)) for n, packed in zip(wanted, found, strict=False) if packed]

    async def stream(self, numbers: Sequence[int]) -> AsyncIterator[list[Stored]]:
        for start in range(0, len(numbers), FETCH_COUNT):
            some = numbers[start : start + FETCH_COUNT]
            found = await self.connection.call("HMGET", self.keys.messages, *map(NUMBER.pack, some))
            yield [Stored(n, Record.unpack(packed)) for n, packed in zip(some, found, strict=True) if packed]

    async def bags(
        self, index: str, names: Sequence[bytes], pages: int | None = None, rng: Random | None = None
    ) -> tuple[int, list[Bag]]:
        """The number of messages, and some bags: whole, or their newest `pages`, or random ones."""
        request = {"index": index, "names": names, "pages": pages, "seed": rng and rng.getrandbits(31)}
        size, *bags = await self.run(scripts.READ, request)
        return size, [Bag(*bag) for bag in bags]

    async def numbers(self, index: str, name: bytes, pages: int | None = None) -> Sequence[int]:
        """The messages in a bag of words, authors or threads, oldest first."""
        _, [bag] = await self.bags(index, [name], pages)
        return indexes.numbers_in(bag.entries)

    async def every_number(self, index: str, names: Sequence[bytes]) -> list[int]:
        """The messages in any of some bags of words, authors or threads, each once, read in short steps."""
        found: dict[int, None] = {}
        for start in range(0, len(names), FETCH_COUNT):
            some = names[start : start + FETCH_COUNT]
            for name, bag in zip(some, (await self.bags(index, some, pages=0))[1], strict=True):
                onward = 0 if bag.size * NUMBER.size > len(bag.entries) else None
                while onward is not None:
                    entries, onward = await self.run(scripts.ONWARD, [index, name, onward, PAGES_AT_ONCE])
                    found |= dict.fromkeys(indexes.numbers_in(entries))
                found |= dict.fromkeys(indexes.numbers_in(bag.entries))
        return list(found)

    async def draw(
        self, states: Sequence[Sequence[bytes]], *, pages: int, each: int, draws: int, rng: Random
    ) -> list[list[Record]]:
        """Random messages for the first of some words or pairs, in one round trip. `draw.lua` explains."""
        request = {
            "states": list(map(b" ".join, states)),
            "pages": pages,
            "each": each,
            "draws": draws,
            "bytes": SKIM_BYTES,
            "seed": rng.getrandbits(31),
        }
        return [list(map(Record.unpack, records)) for records in await self.run(scripts.DRAW, request)]

    async def holding(
        self, phrase: Sequence[bytes], most: int, pages: int = PHRASE_PAGES, rng: Random | None = None
    ) -> list[Stored]:
        """Messages that hold a phrase of several words. If all its pairs are common, old ones are missed."""
        (rarest, tag), *others = sorted(await self.pair_bags(list(set(pairwise(phrase))), pages))
        common = set(tagged(rarest, tag))
        for bag, tag in others[:3]:
            if common and bag.entries:
                # A bag that was cut short can rule out only the messages since its cut.
                since = (
                    TAGGED.unpack_from(bag.entries)[0] if bag.size * TAGGED.size > len(bag.entries) else -1
                )
                common = common.intersection(tagged(bag, tag)) | {n for n in common if n <= since}
        suspects = sorted(common, reverse=True)
        if rng:
            rng.shuffle(suspects)
        needle = spaced(phrase)
        for start in range(0, min(len(suspects), MOST_SUSPECTS), most):
            stored = await self.skim(suspects[start : start + most])
            if found := [one for one in stored if needle in one.record.words]:
                return found
        return []

    async def pair_bags(
        self, pairs: Sequence[Sequence[bytes]], pages: int, rng: Random | None = None
    ) -> list[tuple[Bag, int]]:
        places = [indexes.place(b" ".join(pair), PAIR_BAGS) for pair in pairs]
        _, bags = await self.bags("pairs", [SHORT.pack(name) for _, name in places], pages, rng)
        return [(bag, tag) for bag, (tag, _) in zip(bags, places, strict=True)]

    async def walk(
        self, start: bytes, *, order: int, walks: int, rng: Random, among: Sequence[Stored] = ()
    ) -> tuple[Excerpt, list[Trail]]:
        """Random walks, in one round trip. `walk.lua` explains the arguments."""
        holders = [
            NUMBER.pack(number)
            for number, record in among
            for _ in range(min(record.words.count(spaced([start])), MOST_REPEATS))
        ]
        request = {
            "start": start,
            "among": holders or None,
            "order": order,
            "walks": walks,
            "budget": WALK_BUDGET,
            "roaming": ROAMING,
            "bytes": STEP_BYTES,
            "seed": rng.getrandbits(31),
        }
        records, trails = await self.run(scripts.WALK, request)
        excerpt = Excerpt(list(map(Record.unpack, records)))
        return excerpt, list(map(excerpt.unpack_trail, trails))


def tagged(bag: Bag, tag: int) -> list[int]:
    return [number for number, other in TAGGED.iter_unpack(bag.entries) if other == tag]


def within(records: Iterable[Record], budget: int) -> list[Record]:
    """The shortest of some records, up to about `budget` bytes of words."""
    shortest = sorted(records, key=lambda record: len(record.words))
    return next(batches(shortest, budget, lambda record: len(record.words)), [])


def batches(items: Iterable[Item], budget: int, size: Callable[[Item], int]) -> Iterator[list[Item]]:
    """Cut messages into batches whose sizes each add up to about `budget`."""
    batch: list[Item] = []
    spent = 0
    for item in items:
        batch.append(item)
        spent += size(item) + OVERHEAD
        if spent >= budget:
            yield batch
            batch, spent = [], 0
    if batch:
        yield batch
