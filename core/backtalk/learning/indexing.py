"""Entering the backlog of a bulk write in the indexes: by its writer, or by any process if that one dies."""

import asyncio
from collections.abc import Sequence

from backtalk.chain.backlog import SLICE_WEIGHT
from backtalk.chain.chain import Chain
from backtalk.chain.record import Record, weight_of
from backtalk.chain.writing import PLAIN_WRITE
from backtalk.jobs import Job, Jobs
from backtalk.redis.connection import Connection

KIND = "index"


class Indexer:
    """Lets an import defer the indexing of its words and pairs, and catches up on them in large slices."""

    def __init__(self, jobs: Jobs) -> None:
        self._jobs = jobs
        self._chain: Chain | None = None
        self._catching_up: asyncio.Task[bool] | None = None
        self._weight = 0

    async def defers(self, chain: Chain, records: Sequence[Record]) -> bool:
        """Whether some records, which are about to be written, are to be left in the backlog."""
        weight = weight_of(b"".join([record.words for record in records]))
        if weight <= PLAIN_WRITE:
            return False
        self._chain, self._weight = chain, self._weight + weight
        if self._weight >= SLICE_WEIGHT:
            self._weight = 0
            await self._wait()
            self._catching_up = asyncio.create_task(chain.backlog.catch_up())
        await self._jobs.plan(_job(chain))  # Each time, since another process may have finished it.
        return True

    async def finish(self) -> None:
        await self._wait()
        if self._chain:
            await _do(self._jobs, self._chain)

    async def _wait(self) -> None:
        if self._catching_up:
            await self._catching_up


def resume_indexing(jobs: Jobs, connection: Connection, *, at_once: bool) -> None:
    """Have this process finish other writers' backlogs: `at_once`, or else once they have fallen silent."""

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
