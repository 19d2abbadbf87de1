"""The list of work that must outlive a crash. Every process on the store reads the same one."""

from collections import Counter
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from math import inf
from typing import Literal

from backtalk.events import Frozen
from backtalk.redis import keys
from backtalk.redis.connection import Connection
from backtalk.store.erasure import Selection


class Chore(Frozen):
    """Something that is safe to do twice, even at once, so whichever process sees it may finish it."""

    kind: Literal["erase", "forget", "announce", "trim", "expire", "purge", "scrub", "rewrite"]
    room: str = ""
    platform: str = ""
    selection: Selection = Selection()
    asked: float = 0
    """When it was asked for, by the platform's clock."""
    opt_out: bool = False

    @property
    def entry(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


class Agenda:
    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._in_hand: Counter[Chore] = Counter()

    async def plan(self, chore: Chore, due: float = 0) -> None:
        """Have a chore done by a time, or sooner if it already was to be."""
        await self._connection.force("ZADD", keys.CHORES, "LT", due, chore.entry)

    async def postpone(self, chore: Chore, due: float) -> None:
        """Have a chore done at a time, whenever it was to be."""
        await self._connection.force("ZADD", keys.CHORES, due, chore.entry)

    async def strike(self, chore: Chore) -> None:
        await self._connection.call("ZREM", keys.CHORES, chore.entry)

    async def holds(self, chore: Chore) -> bool:
        return await self._connection.call("ZSCORE", keys.CHORES, chore.entry) is not None

    async def due(self, now: float) -> AsyncIterator[Chore]:
        """The chores whose time has come, unless they are in hand here or get done meanwhile."""
        for entry in await self._connection.call("ZRANGE", keys.CHORES, -inf, now, "BYSCORE"):
            chore = Chore.model_validate_json(entry)
            if chore not in self._in_hand and await self.holds(chore):
                yield chore

    @asynccontextmanager
    async def taking_on(self, chore: Chore) -> AsyncIterator[None]:
        """Write a chore down while this process does it. It stays there until it is struck."""
        self._in_hand[chore] += 1
        try:
            await self.plan(chore)
            yield
        finally:
            self._in_hand -= Counter([chore])
