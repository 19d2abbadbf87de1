"""Work that must outlive a crash. It is written down before it starts, in a list that all processes read."""

import asyncio
import json
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Sequence
from contextlib import asynccontextmanager
from math import inf
from typing import Any, TypeVar

from backtalk.clock import Clock
from backtalk.errors import StoreUnavailableError
from backtalk.events import Frozen
from backtalk.redis import keys
from backtalk.redis.connection import Connection
from backtalk.redis.scanning import SLICE, scan
from backtalk.redis.scripts import Script

RETRY_AFTER_FAILURE = 60

CLAIM = Script(
    """
    local entry, now, lapse = unpack(request)
    local due = tonumber(redis.call("ZSCORE", KEYS[1], entry))
    return due ~= nil and due <= now and redis.call("ZADD", KEYS[1], "XX", lapse, entry) == 0
    """,
    flags="allow-oom",
)


class Job(Frozen, extra="allow"):
    """A piece of work. Any process may do it, so it must be safe to do twice at once, or use `Jobs.claim`.

    A job is identified by its JSON text, so a subclass must never reorder its fields.
    """

    kind: str
    room: str = ""
    """The id of the room that it is about, with which it is backed up and dropped."""

    @property
    def entry(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


SomeJob = TypeVar("SomeJob", bound=Job)


def planning(jobs: Sequence[Job], due: float) -> list[Any]:
    """The command that plans some jobs, for sending with others."""
    return ["ZADD", keys.JOBS, "LT", *(part for job in jobs for part in (due, job.entry))]


class Jobs:
    """The shared list of jobs, each with the time when it is due."""

    def __init__(self, connection: Connection, clock: Clock) -> None:
        self._connection = connection
        self._clock = clock
        self._handlers: dict[str, tuple[type[Job], Callable[[Any], Awaitable[object]]]] = {}
        self._in_hand: Counter[str] = Counter()
        self._running = asyncio.Lock()

    def register(self, kind: str, model: type[SomeJob], do: Callable[[SomeJob], Awaitable[object]]) -> None:
        """Say how a kind of job is done. `do` finishes or postpones it, or leaves it to another process."""
        self._handlers[kind] = (model, do)

    async def plan(self, *jobs: Job, due: float = 0) -> None:
        """Add jobs that are due at a time. One that is already due sooner keeps its time."""
        for start in range(0, len(jobs), SLICE):
            await self._connection.force(*planning(jobs[start : start + SLICE], due))

    async def postpone(self, job: Job, due: float) -> None:
        """Make a job due at a time, even if it was due sooner."""
        await self._connection.force("ZADD", keys.JOBS, due, job.entry)

    async def finish(self, job: Job) -> None:
        await self._connection.call("ZREM", keys.JOBS, job.entry)

    async def holds(self, job: Job) -> bool:
        """Whether a job is still on the list."""
        return await self._connection.call("ZSCORE", keys.JOBS, job.entry) is not None

    async def claim(self, job: Job, seconds: float) -> bool:
        """Keep a due job from other processes for a while. Only one of those who try succeeds."""
        now = self._clock.time()
        return bool(await self._connection.run(CLAIM, [keys.JOBS], [job.entry, now, now + seconds]))

    @asynccontextmanager
    async def taking_on(self, *jobs: Job) -> AsyncIterator[None]:
        """Write jobs down while this process does them. They stay there until they are finished."""
        entries = Counter(job.entry for job in jobs)
        self._in_hand += entries
        try:
            await self.plan(*jobs)
            yield
        finally:
            self._in_hand -= entries

    async def do(self, job: Job) -> None:
        """Do a job now, if this process knows how."""
        if job.kind in self._handlers:
            model, do = self._handlers[job.kind]
            await do(model.model_validate_json(job.entry))

    async def do_due(self) -> None:
        """Do whatever is due, such as an erasure that another process did not finish."""
        async with self._running:
            now = self._clock.time()
            for entry in await self._connection.call("ZRANGE", keys.JOBS, -inf, now, "BYSCORE"):
                job = Job.model_validate_json(entry)
                if job.kind in self._handlers and job.entry not in self._in_hand and await self.holds(job):
                    await self._attempt(job)

    async def next_due(self, after: float) -> float:
        span = (f"({after}", inf, "BYSCORE", "LIMIT", 0, 1)
        found = await self._connection.call("ZRANGE", keys.JOBS, *span, "WITHSCORES")
        return float(found[1]) if found else inf

    async def of_room(self, room_id: str) -> AsyncIterator[dict[bytes, float]]:
        """The entries of a room's jobs, or of those that have no room, and when each is due."""
        async for found in scan(self._connection, keys.JOBS, "ZSCAN", f"*{room_id}*"):
            own = {entry: due for entry, due in found.items() if json.loads(entry).get("room", "") == room_id}
            if own:
                yield own

    async def drop_room(self, room_id: str) -> None:
        async for entries in self.of_room(room_id):
            await self._connection.call("ZREM", keys.JOBS, *entries)

    async def _attempt(self, job: Job) -> None:
        try:
            await self.do(job)
        except StoreUnavailableError:
            raise
        except Exception:  # It must not hold up the others for ever.
            await self.postpone(job, self._clock.time() + RETRY_AFTER_FAILURE)
            raise
