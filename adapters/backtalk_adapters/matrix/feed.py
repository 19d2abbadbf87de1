"""Handing one room's events to the engine, in order, and seeing that none is lost on the way."""

import asyncio
import logging
from collections import deque
from collections.abc import AsyncIterator, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field

from backtalk.adapter import Host
from backtalk.errors import BacktalkError
from backtalk.events import Channel, Event
from backtalk.faults import report
from backtalk_adapters.matrix.bookmark import Bookmark, Position
from backtalk_adapters.matrix.homeserver import ApiError, UnavailableError

log = logging.getLogger(__name__)


@dataclass
class _Batch:
    """The events after a sync token, from when they are submitted until they are dealt with."""

    since: Position
    pending: set[asyncio.Future[bool]] = field(default_factory=set)
    failed: bool = False

    def watch(self, outcome: asyncio.Future[bool]) -> None:
        self.pending.add(outcome)
        outcome.add_done_callback(self._resolved)

    def absorb(self, later: "_Batch") -> None:
        self.failed |= later.failed
        for outcome in later.pending:
            self.watch(outcome)

    def _resolved(self, outcome: asyncio.Future[bool]) -> None:
        self.pending.discard(outcome)
        self.failed |= not outcome.result()


class Feed:
    """Submitting never waits for the engine, so commands get through even while the store is away."""

    def __init__(self, channel: Channel, host: Host, bookmark: Bookmark, tasks: asyncio.TaskGroup) -> None:
        self._channel = channel
        self._host = host
        self._bookmark = bookmark
        self._tasks = tasks
        self._unread: deque[tuple[_Batch, AsyncIterator[Event]]] = deque()
        self._unsettled: deque[_Batch] = deque()
        self._has_failed = False
        self.settled = asyncio.Event()
        self.settled.set()

    def add(self, events: AsyncIterator[Event]) -> None:
        """Queue what has happened since the bookmark's latest position."""
        self.settled.clear()
        self._unread.append((_Batch(self._bookmark.hold()), events))
        if len(self._unread) == 1:
            self._tasks.create_task(self._submit_all())

    @contextmanager
    def reading(self, doing: str) -> Iterator[None]:
        """A step of reading that the rest can do without. If the homeserver fails it, it is still owed."""
        with tolerated(doing):
            try:
                yield
            except UnavailableError:
                batch, _ = self._unread[0]
                batch.failed = True
                raise

    async def _submit_all(self) -> None:
        while self._unread:
            batch, events = self._unread[0]
            is_read = False
            with tolerated("Reading a room"):
                async for event in events:
                    outcome = self._host.submit(event)
                    if not outcome.done():  # Else it was answered at once, or shed for the engine to recover.
                        batch.watch(outcome)
                is_read = True
            batch.failed |= not is_read
            self._unread.popleft()
            if len(self._unsettled) > 1:  # However long the store is away, a room has at most two.
                self._unsettled[-1].absorb(batch)
                self._bookmark.release(batch.since)
                continue
            self._unsettled.append(batch)
            if len(self._unsettled) == 1:
                self._tasks.create_task(self._settle())

    async def _settle(self) -> None:
        while self._unsettled:
            batch = self._unsettled[0]
            while batch.pending:
                await asyncio.wait(batch.pending)
            await self._host.recovered(self._channel)
            self._unsettled.popleft()
            if batch.failed and not self._has_failed:
                # The bookmark stays here for the rest of this run, while syncing goes on.
                self._has_failed = True
                log.warning("An event in %r failed. The next start tries it again.", self._channel.id)
            else:
                self._bookmark.release(batch.since)
        if not self._unread:
            self.settled.set()


@contextmanager
def tolerated(doing: str) -> Iterator[None]:
    """One room's or one event's trouble stops nothing else. Being signed out stops everything."""
    try:
        yield
    except BacktalkError as problem:
        if isinstance(problem, ApiError) and problem.is_sign_out:
            raise
        log.warning("%s failed: %s", doing, problem)
    except Exception as fault:
        report(fault, doing)
