"""Seeing that the backlog of a bulk write is caught up: by its writer, or by anyone if that one dies."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence

from backtalk.chain.backlog import SLICE_WEIGHT
from backtalk.chain.chain import PLAIN_WRITE, Chain
from backtalk.chain.record import Record, weight_of
from backtalk.jobs import Job, Jobs
from backtalk.redis.connection import Connection

KIND = "index"


class Background:
    """One task at a time, while its owner gets on with something else."""

    def __init__(self) -> None:
        self._task: asyncio.Future[object] | None = None

    async def start(self, work: Callable[[], Awaitable[object]]) -> None:
        await self.wait()
        self._task = asyncio.ensure_future(work())

    async def wait(self) -> None:
        if task := self._task:
            await asyncio.wait([task])  # Cancelling this leaves it be, so a write is never left uncounted.
            self._task = None
            task.result()


class Indexer:
    """A bulk writer's care of the backlog that it makes."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._chain: Chain | None = None
        self._catching_up = Background()
        self._weight = 0

    async def takes_on(self, chain: Chain, records: Sequence[Record]) -> bool:
        """Whether some records, which are about to be written, are to be left in the backlog."""
        weight = weight_of(b"".join([record.words for record in records]))
        if weight <= PLAIN_WRITE:
            return False
        if self._weight >= SLICE_WEIGHT:
            await self._catching_up.start(chain.backlog.catch_up)
            self._weight = 0
        self._chain, self._weight = chain, self._weight + weight
        await self._jobs.plan(_job(chain))  # Each time, since another process may have finished it.
        return True

    async def finish(self) -> None:
        await self._catching_up.wait()
        if self._chain:
            await _do(self._jobs, self._chain)


def resume_indexing(jobs: Jobs, connection: Connection, *, at_once: bool) -> None:
    """Take over what other writers leave: `at_once`, or else only when they have fallen silent."""

    async def resume(job: Job) -> None:
        chain = Chain(connection, job.room)
        extent = await chain.backlog.extent()
        if at_once or not (extent and extent.attended):
            await _do(jobs, chain)

    jobs.register(KIND, Job, resume)


async def _do(jobs: Jobs, chain: Chain) -> None:
    if await chain.backlog.catch_up():
        await jobs.finish(_job(chain))


def _job(chain: Chain) -> Job:
    return Job(kind=KIND, room=chain.room_id)
