"""Handing one room's events to the engine, in order, and seeing that none is lost on the way."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from backtalk.adapter import Host
from backtalk.errors import BacktalkError
from backtalk.events import Event
from backtalk.faults import report
from backtalk_adapters.matrix.bookmark import Bookmark, Position
from backtalk_adapters.matrix.homeserver import RefusedError

log = logging.getLogger(__name__)

RETRY_SECONDS = 1
EVENTS_AT_ONCE = 100


@dataclass
class _Stretch:
    """The events between two sync tokens, from when they are submitted until they are dealt with."""

    since: Position
    until: str
    pending: set[asyncio.Future[bool]] = field(default_factory=set)
    shed: bool = False

    def watch(self, outcome: asyncio.Future[bool]) -> None:
        self.pending.add(outcome)
        outcome.add_done_callback(self._resolved)

    def absorb(self, later: "_Stretch") -> None:
        self.until, self.shed = later.until, self.shed or later.shed
        for outcome in later.pending:
            self.watch(outcome)

    def _resolved(self, outcome: asyncio.Future[bool]) -> None:
        self.pending.discard(outcome)
        self.shed = self.shed or not outcome.result()


class Feed:
    """Submitting never waits for the engine, so commands get through even while the store is away."""

    def __init__(
        self,
        host: Host,
        bookmark: Bookmark,
        tasks: asyncio.TaskGroup,
        read_again: Callable[[str, str], AsyncIterator[Event]],
    ) -> None:
        self._host = host
        self._bookmark = bookmark
        self._tasks = tasks
        self._read_again = read_again
        self._unread: deque[tuple[_Stretch, AsyncIterator[Event]]] = deque()
        self._unsettled: deque[_Stretch] = deque()
        self.settled = asyncio.Event()
        self.settled.set()

    def add(self, events: AsyncIterator[Event], until: str) -> None:
        """Queue what happened between the bookmark's latest position and `until`."""
        self.settled.clear()
        self._unread.append((_Stretch(self._bookmark.hold(), until), events))
        if len(self._unread) == 1:
            self._tasks.create_task(self._submit())

    async def _submit(self) -> None:
        while self._unread:
            stretch, events = self._unread[0]
            with tolerated("Reading a room"):
                async for event in events:
                    stretch.watch(self._host.submit(event))
            self._unread.popleft()
            if len(self._unsettled) > 1:  # However long the store is away, a room has at most two.
                self._unsettled[-1].absorb(stretch)
                self._bookmark.release(stretch.since)
                continue
            self._unsettled.append(stretch)
            if len(self._unsettled) == 1:
                self._tasks.create_task(self._settle())

    async def _settle(self) -> None:
        while self._unsettled:
            stretch = self._unsettled[0]
            while stretch.pending:
                await asyncio.wait(stretch.pending)
            if stretch.shed and stretch.since.token:
                with tolerated("Reading shed messages again"):
                    await self._recover(stretch)
            self._unsettled.popleft()
            self._bookmark.release(stretch.since)
        if not self._unread:
            self.settled.set()

    async def _recover(self, stretch: _Stretch) -> None:
        """This goes at the engine's pace, so as not to fill its queue once more."""
        batch = []
        async for event in self._read_again(stretch.since.token, stretch.until):
            batch.append(event)
            if len(batch) == EVENTS_AT_ONCE:
                await self._deliver(batch)
                batch = []
        await self._deliver(batch)

    async def _deliver(self, events: list[Event]) -> None:
        while True:
            outcomes = [(event, self._host.submit(event)) for event in events]
            events = [event for event, outcome in outcomes if not await asyncio.shield(outcome)]
            if not events:
                return
            await asyncio.sleep(RETRY_SECONDS)


@contextmanager
def tolerated(doing: str) -> Iterator[None]:
    """One room's or one event's trouble stops nothing else. Being signed out stops everything."""
    try:
        yield
    except BacktalkError as problem:
        if isinstance(problem, RefusedError) and problem.status == 401:
            raise
        log.warning("%s failed: %s", doing, problem)
    except Exception as fault:
        report(fault, doing)
