"""Queues that keep each channel's events in order, and keep channels from waiting for each other."""

import asyncio
import logging
from collections import deque
from collections.abc import Awaitable, Callable, Sequence

from backtalk import metrics
from backtalk.events import Event
from backtalk.faults import report

log = logging.getLogger(__name__)

CAPACITY = 50_000
"""Past this many waiting events, expendable ones are shed."""
TURN = 100
"""How many of its events a lane deals with at a time."""


class Lanes:
    def __init__(self, handle: Callable[[Sequence[Event]], Awaitable[None]]) -> None:
        self.waiting = 0
        self.workers: set[asyncio.Task[None]] = set()
        self._handle = handle
        self._lanes: dict[str, deque[tuple[Event, asyncio.Future[bool]]]] = {}
        self._shed: dict[str, int] = {}

    def add(self, event: Event, expendable: Callable[[], bool]) -> asyncio.Future[bool]:
        key, done = event.channel.key, asyncio.get_running_loop().create_future()
        if self._is_crowded(key) and expendable():
            if not self._shed:
                log.warning("The queue is full, so new messages are being shed. Erasures are kept.")
            self._shed[key] = self._shed.get(key, 0) + 1
            metrics.SHED.inc()
            done.set_result(False)
            return done
        if key not in self._lanes:
            self._lanes[key] = deque()
            self.workers.add(worker := asyncio.create_task(self._work(key)))
            worker.add_done_callback(self.workers.discard)
        self._lanes[key].append((event, done))
        self.waiting += 1
        return done

    def _is_crowded(self, key: str) -> bool:
        """One channel may fill only half of the queue, so that its flood sheds nothing elsewhere."""
        return self.waiting + len(self._lanes.get(key, ())) >= CAPACITY

    async def _work(self, key: str) -> None:
        lane = self._lanes[key]
        while lane:
            turn = [lane.popleft() for _ in range(min(TURN, len(lane)))]
            try:
                await self._handle([event for event, _ in turn])
            except Exception as fault:
                report(fault, "Handling events")
            self.waiting -= len(turn)
            for _, done in turn:
                if not done.cancelled():
                    done.set_result(True)
        del self._lanes[key]
        if self._shed and not self.waiting:
            log.warning("The queue has drained. Messages shed, by channel: %r.", self._shed)
            self._shed = {}
