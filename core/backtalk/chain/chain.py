"""One channel's chain in Redis: atomic writes, lookups and walks. It applies no policy."""

from collections.abc import AsyncIterator, Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import pairwise
from random import Random
from secrets import randbits
from typing import Any, NamedTuple, TypeVar

from backtalk.chain import indexes, scripts
from backtalk.chain.backlog import Backlog
from backtalk.chain.excerpt import ROAMING, STEP_BYTES, WALK_BUDGET, Excerpt, Trail
from backtalk.chain.indexes import NUMBER, PAIR_BAGS, SHORT, TAGGED
from backtalk.chain.record import Record, spaced, weight_of
from backtalk.errors import ChannelFullError
from backtalk.redis.connection import Connection
from backtalk.redis.keys import RoomKeys
from backtalk.redis.scripts import Script

FOREVER = 1e18
"""The mark of a deleted message: later than any version of it."""

# The most work for one command, so that none holds the server for long.
SMALL_WRITE = 1_000  # In weight, for one that unlearns.
PLAIN_WRITE = 3_000  # For one that enters words and pairs as well.
BULK_WRITE = 60_000  # For one that leaves them in the backlog.
OVERHEAD = 16  # What each message adds to the size of a batch.
FETCH_COUNT = 250
PAGES_AT_ONCE = 250
SKIM_COUNT, SKIM_BYTES = 32, 400_000
PHRASE_PAGES = 32
MOST_REPEATS = 10
MOST_SUSPECTS = 500

Item = TypeVar("Item")


class Stored(NamedTuple):
    number: int
    record: Record


class Bag(NamedTuple):
    size: int
    entries: bytes


@dataclass
class Addition:
    """Records to learn, and the terms on which they were admitted."""

    records: Sequence[Record]
    revision: str
    limit: int
    names: Mapping[str, str] = field(default_factory=dict)
    replaces: str | None = None
    """The id of a message that is being edited."""
    bulk: bool = False
    """Leave their words and pairs in the backlog, which the writer must then catch up."""


class StaleError(Exception):
    """The settings or the messages that a write was based on have changed."""


@dataclass
class UnwantedError(Exception):
    """Some records are already known, or were erased. Both are by place in the addition."""

    known: dict[int, Record]
    erased: list[int]


@dataclass
class OverLimitError(Exception):
    size: int


class Chain:
    def __init__(self, connection: Connection, room_id: str, next_number: int = 0) -> None:
        self.connection = connection
        self.room_id = room_id
        self.keys = RoomKeys.of(room_id)
        self.next_number = next_number  # A guess: the server corrects for other writers, at some cost.

    @property
    def backlog(self) -> Backlog:
        return Backlog(self.connection, self.keys)

    async def write(
        self,
        new: Addition | None = None,
        old: Sequence[Stored] = (),
        marks: Mapping[str, float] | None = None,
    ) -> None:
        """Unlearn `old`, learn `new` and leave `marks` against relearning, all at once or not at all.

        Only the index of a long message's words and pairs changes in steps: before, for one that is
        unlearned, and after, for one that is learned. If those are cut short, no message is lost.
        """
        unlearned = await self._unlearning(sorted(old)) if old else None
        if not (new and new.records):
            return await self._write({"old": unlearned, "new": None, "marks": marks})
        is_long = not new.bulk and weight_of(b"".join([one.words for one in new.records])) > PLAIN_WRITE
        learned = _arriving(replace(new, bulk=True) if is_long else new, self.next_number)
        await self._write({"old": unlearned, "new": learned, "marks": marks})
        if is_long:
            await self.backlog.catch_up()
        return None

    async def upcoming(self) -> int:
        """The number that the next message will have. An edited message gets a new one."""
        return int(float(await self.connection.call("HGET", self.keys.room, "next") or 0))

    async def leaving(self) -> set[int]:
        """The messages that their words and pairs may no longer lead to."""
        return set(indexes.numbers_in(b"".join(await self.connection.call("SMEMBERS", self.keys.leaving))))

    async def _unlearning(self, old: Sequence[Stored]) -> dict[str, object]:
        """Do whatever is too much for one write, and describe the rest."""
        numbers, records = zip(*old, strict=True)
        named = {"numbers": list(map(NUMBER.pack, numbers)), "records": list(map(Record.pack, records))}
        spoken = indexes.text_entries(numbers, [record.words for record in records])
        if sum([len(names) for names, _ in spoken.values()]) > indexes.BAGS_AT_ONCE:
            for step in indexes.in_steps(spoken):
                await self._write({"old": named | {"entries": step, "stays": True}, "new": None})
            spoken = {}
        return {**named, "entries": indexes.origin_entries(numbers, records) | spoken}

    async def _write(self, request: Mapping[str, object]) -> None:
        script = scripts.LEARN if request["new"] else scripts.UNLEARN
        while (answer := await self.run(script, request)) == [b"behind"]:
            await self.backlog.catch_up()
        match answer:
            case [b"written", next_number]:
                self.next_number = next_number
                self.connection.full &= not request["new"]
            case [b"refused", known, erased]:
                raise UnwantedError({place: Record.unpack(packed) for place, _, packed in known}, erased)
            case [b"full", size]:
                raise OverLimitError(size)
            case [b"spent"]:
                raise ChannelFullError("This channel has used its 4 billion message numbers: wipe it first.")
            case _:
                raise StaleError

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
        """Like `fetch`, but if the messages are long, only the first ones."""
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

    async def places(self, pairs: Sequence[Sequence[bytes]], pages: int) -> list[Sequence[int]]:
        """The latest messages for each of some pairs. Now and then one only shares the pair's hash."""
        return [tagged(bag, tag) for bag, tag in await self.pair_bags(pairs, pages)] if pairs else []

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

    async def run(self, script: Script, request: object) -> Any:
        return await self.connection.run(script, self.keys, request)


def _arriving(new: Addition, first: int) -> dict[str, object]:
    records, entries = new.records, indexes.origin_entries if new.bulk else indexes.entries
    return {
        "records": list(map(Record.pack, records)),
        "ids": [record.id for record in records],
        "times": [record.time for record in records],
        "versions": [record.version for record in records],
        "names": [text for named in new.names.items() for text in named],
        "entries": entries(range(first, first + len(records)), records),
        "first": first,
        "revision": new.revision,
        "limit": new.limit,
        "replaces": new.replaces,
        "stamp": str(randbits(60)) if new.bulk else None,
    }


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
