"""Messages that are stored, but not yet entered in the bags of their words and pairs.

A write costs the server about as much for a bag that gains one entry as for one that gains a hundred. So a
bulk write leaves those two indexes behind, and they catch up on tens of thousands of messages at a time.
Entries are worked out from the stored records, so any process can do that, even beside another.
"""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from backtalk.chain import indexes, scripts
from backtalk.chain.indexes import Entries
from backtalk.chain.record import weight_of
from backtalk.redis.connection import Connection
from backtalk.redis.keys import RoomKeys

SLICE_WEIGHT = 800_000
BULK_BYTES = 450_000  # From here on, numpy saves more time than it takes to load.
READ_BYTES = 500_000
STEPS_AT_ONCE = 3
"""One at a time, they would each wait behind a bulk write, and fall behind."""


class Extent(NamedTuple):
    first: int
    end: int
    stamp: bytes
    """It changes whenever one of these messages is unlearned."""
    attended: bool
    """Whether a bulk writer is still at work, and so will catch up by itself."""


class Backlog:
    def __init__(self, connection: Connection, keys: RoomKeys) -> None:
        self._connection = connection
        self._keys = keys

    async def extent(self) -> Extent | None:
        found = await self._connection.run(scripts.EXTENT, self._keys, None)
        return Extent(*found) if found else None

    async def catch_up(self) -> bool:
        """Enter every message that is waiting now. False if others have come meanwhile."""
        extent = await self.extent()
        goal = extent.end if extent else 0
        while extent:
            await self._enter_slice(extent)
            extent = await self.extent()
            if extent and extent.first >= goal:
                return False
        return True

    async def _enter_slice(self, extent: Extent) -> None:
        """Enter the earliest messages. This gives up if they change, or if someone else is quicker."""
        texts: list[bytes] = []
        end, weight = extent.first, 0
        while end < extent.end and weight < SLICE_WEIGHT:
            some = await self._connection.run(scripts.WORDS, self._keys, [end, extent.end, READ_BYTES])
            texts += some.split(b"\0")
            end, weight = extent.first + len(texts), weight + weight_of(some) + some.count(b"\0")
        steps = indexes.in_steps(await asyncio.to_thread(slice_entries, range(extent.first, end), texts))
        for start in range(0, len(steps), STEPS_AT_ONCE):
            sent = [self._enter(extent, entries=step) for step in steps[start : start + STEPS_AT_ONCE]]
            if not all(await asyncio.gather(*sent)):
                return
        await self._enter(extent, entered=end)

    async def _enter(self, extent: Extent, **step: object) -> bool:
        request = {"first": extent.first, "stamp": extent.stamp, **step}
        return bool(await self._connection.run(scripts.CATCH_UP, self._keys, request))


def slice_entries(numbers: Sequence[int], texts: Sequence[bytes]) -> dict[str, Entries]:
    """The entries of words and pairs, worked out in whichever way is quicker for so many."""
    if sum(map(len, texts)) < BULK_BYTES:
        return indexes.text_entries(numbers, texts)
    from backtalk.chain import bulk

    return bulk.text_entries(numbers, texts)
