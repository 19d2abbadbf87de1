"""The order in which posts go out. A homeserver's rate limit is one allowance for all the bot's rooms."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable
from enum import IntEnum
from functools import partial
from itertools import count
from time import monotonic
from typing import NamedTuple

from backtalk_adapters.matrix.homeserver import FIRST_PAUSE, RATE_LIMITED, UnavailableError, retry_outages

Attempt = Callable[[], Awaitable[str]]
"""One try at a post. It gives the post's id."""


class Priority(IntEnum):
    IMPORTANT = 0
    """Notices, and answers about erasure or consent."""
    ANSWER = 1
    CHATTER = 2


PATIENCE = {Priority.IMPORTANT: None, Priority.ANSWER: 120, Priority.CHATTER: 60}
"""For how many seconds a post is worth sending."""


class _Place(NamedTuple):
    priority: Priority
    number: int
    room_id: str


class WaitingLine:
    """Each room's posts go one at a time. While the rate limit bites, those of all rooms do."""

    def __init__(self) -> None:
        self._places: set[_Place] = set()
        self._numbers = count()
        self._moved = asyncio.Event()
        self._posting: defaultdict[str, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._failing: set[_Place] = set()
        """The posts that are waiting out some other trouble. Their rooms must not hold up the rest."""
        self._limited_until: float | None = None
        """When the homeserver will take another post. It stays set until the line is empty."""

    async def send(self, room_id: str, priority: Priority, attempt: Attempt) -> str:
        """Try a post in its turn until it is taken. Raise `TimeoutError` if it has gone stale."""
        self._places.add(place := _Place(priority, next(self._numbers), room_id))
        try:
            async with asyncio.timeout(PATIENCE[priority]):
                return await retry_outages(partial(self._in_turn, place, attempt))
        finally:
            self._places.remove(place)
            self._failing.discard(place)
            if not self._places:
                self._limited_until = None
            self._wake()

    async def _in_turn(self, place: _Place, attempt: Attempt) -> str:
        while True:
            await self._wait_for_turn(place)
            try:
                async with self._posting[place.room_id]:  # A post that this has overtaken may be under way.
                    return await attempt()
            except UnavailableError as failure:
                if failure.status != RATE_LIMITED:
                    self._failing.add(place)
                    self._wake()
                    raise
                self._failing.discard(place)
                self._limited_until = monotonic() + max(failure.retry_after, FIRST_PAUSE)

    async def _wait_for_turn(self, place: _Place) -> None:
        while True:
            if any(self._goes_before(other, place) for other in self._places):
                await self._moved.wait()
            elif (pause := (self._limited_until or 0) - monotonic()) > 0:
                await asyncio.sleep(pause)
            else:
                return

    def _goes_before(self, other: _Place, place: _Place) -> bool:
        if other >= place or other.room_id == place.room_id:
            return other < place
        return self._limited_until is not None and all(one.room_id != other.room_id for one in self._failing)

    def _wake(self) -> None:
        self._moved.set()
        self._moved.clear()
