"""What a chain's indexes ought to hold, worked out from its messages alone.

A message never changes under its number, and numbers only rise. So below the `horizon`, which is the next
number as the reading begins, messages can only disappear. That is how a chain in live use can be judged.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Iterable
from typing import Self

from backtalk.chain import indexes
from backtalk.chain.backlog import SLICE_WEIGHT, slice_entries
from backtalk.chain.chain import Chain
from backtalk.chain.indexes import BLOCK, INDEXES, NUMBER, TIMED
from backtalk.chain.record import Record, Stored
from backtalk.redis.scanning import SLICE, scan
from backtalk.upkeep.bags import StoredBag, number_of


async def stretches(chain: Chain) -> list[range]:
    """Ranges of numbers that cover every message, in order. No index is trusted for it."""
    starts: set[int] = set()
    async for found in scan(chain.connection, chain.keys.messages):
        starts.update(number_of(number) // SLICE * SLICE for number in found)
    return [range(start, start + SLICE) for start in sorted(starts)]


async def counter(chain: Chain) -> tuple[int, bytes | None]:
    """The next message number, and the time of the last wipe, which set it back."""
    next_number, wiped = await chain.connection.call("HMGET", chain.keys.room, "next", "wiped")
    return int(float(next_number or 0)), wiped


class ExpectedIndexes:
    def __init__(self, chain: Chain, horizon: int, wiped: bytes | None) -> None:
        self.chain = chain
        self.horizon = horizon
        self.wiped = wiped
        self.bags = {index.name: defaultdict[bytes, bytearray](bytearray) for index in INDEXES}
        self.highest = -1
        self.unreadable: list[int] = []
        self.twins: list[int] = []
        """Messages whose id a later one has too."""

    @classmethod
    async def of(cls, chain: Chain) -> Self:
        expected = cls(chain, *await counter(chain))
        await chain.backlog.catch_up()
        numbers: dict[str, int] = {}
        async for some in expected._messages():
            owners, records = [one.number for one in some], [one.record for one in some]
            texts = [record.words for record in records]
            found = indexes.origin_entries(owners, records) | slice_entries(owners, texts)
            for index, (names, entries) in found.items():
                bags = expected.bags[index]
                for name, packed in zip(names, entries, strict=True):
                    bags[name] += packed
            for number, record in some:
                expected.bags["times"][(number // BLOCK).to_bytes(4)] += TIMED.pack(number, record.time)
                if record.id in numbers:
                    expected.twins.append(numbers[record.id])
                numbers[record.id] = number
        return expected

    async def _messages(self) -> AsyncIterator[list[Stored]]:
        """In slices as large as the backlog's."""
        some: list[Stored] = []
        weight = 0
        for numbers in await stretches(self.chain):
            for number, packed in zip(numbers, await self._read(numbers), strict=True):
                if packed is None:
                    continue
                self.highest = number
                if number < self.horizon:
                    if record := readable(packed):
                        some.append(Stored(number, record))
                        weight += record.weight
                    else:
                        self.unreadable.append(number)
            if weight >= SLICE_WEIGHT:
                yield some
                some, weight = [], 0
        yield some

    async def proper_entries(self, bag: StoredBag) -> bytes:
        """What a bag should have held when it was read."""
        held, proper = bag.entries, bytes(self.bags[bag.of.name].get(bag.name, b""))
        if held == proper:
            return held
        entries = bag.of.split(held)
        wanted = bag.of.split(proper)
        # A message that has gone since it was read, or is going, is rightly missing from the bag.
        absent = sorted(set(map(number_of, set(wanted) - set(entries))))
        gone = await self.chain.leaving() & set(absent)
        for start in range(0, len(absent), SLICE):
            some = absent[start : start + SLICE]
            gone |= {
                number for number, packed in zip(some, await self._read(some), strict=True) if not packed
            }
        kept = [entry for entry in wanted if number_of(entry) not in gone]
        newer = [entry for entry in entries if self.horizon <= number_of(entry) < bag.next_number]
        return b"".join(kept + sorted(newer, key=number_of))

    async def _read(self, numbers: Iterable[int]) -> list[bytes | None]:
        fields = map(NUMBER.pack, numbers)
        return list(await self.chain.connection.call("HMGET", self.chain.keys.messages, *fields))


def readable(packed: bytes) -> Record | None:
    try:
        record = Record.unpack(packed)
        _ = record.text, record.id + record.author + record.thread, float(record.version)
    except (ValueError, TypeError, LookupError):
        return None
    return record
