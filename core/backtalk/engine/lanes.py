"""Queues that keep each channel's events in order, and keep channels from waiting for each other."""

import asyncio
import logging
from collections import Counter, deque
from collections.abc import Awaitable, Callable, Iterator, Sequence
from dataclasses import dataclass, field
from itertools import chain, islice
from time import monotonic

from backtalk import metrics
from backtalk.events import Event
from backtalk.faults import contained

log = logging.getLogger(__name__)

CAPACITY = 50_000
"""Past this many waiting events, expendable ones are shed."""
SPACE_CHECK_SECONDS = 0.05
TURN = 100
"""How many of its events a lane deals with at a time."""


@dataclass(slots=True)
class Ticket:
    """An event's place in its lane."""

    event: Event
    done: asyncio.Future[bool]
    arrived: float = field(default_factory=monotonic)
    heard: bool = False
    """Its command or listeners have been started, if it has any."""
    request: asyncio.Task[bool] | None = None
    """A command that must have succeeded before the event counts as dealt with."""

    def settle(self, dealt_with: bool) -> None:
        """Tell the adapter whether the event was dealt with, once its `request` has ended, if it has one."""
        request, self.request = self.request, None
        if dealt_with and request:
            request.add_done_callback(lambda _: self.settle(not request.cancelled() and request.result()))
        elif not self.done.done():
            self.done.set_result(dealt_with)


class Lanes:
    def __init__(self, handle: Callable[[Sequence[Ticket]], Awaitable[None]]) -> None:
        self.waiting = 0
        self.workers: set[asyncio.Task[None]] = set()
        self._handle = handle
        self._lanes: dict[str, deque[Ticket]] = {}
        self._shed: Counter[str] = Counter()
        self._closed = False

    def __iter__(self) -> Iterator[Ticket]:
        return chain.from_iterable(self._lanes.values())

    def is_crowded(self, key: str) -> bool:
        """Whether a channel's lane is full. It may take half of the queue, so its flood harms no other."""
        return not self._closed and self.waiting + len(self._lanes.get(key, ())) >= CAPACITY

    async def wait_for_space(self, key: str) -> None:
        while self.is_crowded(key):
            await asyncio.sleep(SPACE_CHECK_SECONDS)

    def shed(self, ticket: Ticket) -> None:
        """Drop an event for lack of space. `Recovery` may read it again from history."""
        ticket.settle(False)
        if not self._shed:
            log.warning("The queue is full, so new messages are being shed. Erasures are kept.")
        self._shed[ticket.event.channel.key] += 1
        metrics.SHED.inc()

    def add(self, ticket: Ticket) -> None:
        key = ticket.event.channel.key
        lane = self._lanes.get(key)
        if self._closed:
            ticket.settle(False)
            return
        if lane is None:
            lane = self._lanes[key] = deque()
            self.workers.add(worker := asyncio.create_task(self._work(key, lane)))
            worker.add_done_callback(self.workers.discard)
        lane.append(ticket)
        self.waiting += 1

    def close(self) -> None:
        """Give up whatever still waits, and take nothing more."""
        self._closed = True
        self._report_shed()
        if self.waiting:
            kinds = Counter(type(ticket.event).__name__ for ticket in self)
            log.warning("Stopping with events still queued: %r.", dict(kinds))
        for ticket in self:
            ticket.settle(False)
        for worker in self.workers:
            worker.cancel()

    async def _work(self, key: str, lane: deque[Ticket]) -> None:
        while lane:
            turn = list(islice(lane, TURN))
            handled = False
            with contained("Handling events"):
                await self._handle(turn)
                handled = True
            for _ in turn:
                lane.popleft().settle(handled)
            self.waiting -= len(turn)
            if lane:
                await asyncio.sleep(0)  # A turn that never waited must not keep the other lanes out.
        del self._lanes[key]
        if self._shed and self.waiting < CAPACITY // 10:
            self._report_shed()

    def _report_shed(self) -> None:
        if self._shed:
            log.warning("Messages shed, by channel: %r.", dict(self._shed))
            self._shed.clear()
