"""Planning scrubs, in which the server rewrites its files so that erased text leaves the disk."""

import logging

from backtalk.clock import Clock
from backtalk.jobs import Job, Jobs
from backtalk.redis.connection import Connection, NotAllowedError
from backtalk.redis.scrubbing import rewrite_files

log = logging.getLogger(__name__)

# In seconds.
AFTER_ERASURE = 2 * 60
AFTER_DELETION = 12 * 60 * 60

SCRUB = Job(kind="scrub")
REWRITE = Job(kind="rewrite")
"""A scrub that has begun. What is erased meanwhile needs a scrub of its own."""


class Scrubber:
    def __init__(self, connection: Connection, jobs: Jobs, clock: Clock, wanted: bool | None) -> None:
        """`wanted` is the operator's setting. If it is None, a server that refuses to scrub is no error."""
        self.enabled = wanted is not False
        self._is_required = bool(wanted)
        self._connection = connection
        self._jobs = jobs
        self._clock = clock
        for job in (SCRUB, REWRITE):
            jobs.register(job.kind, Job, lambda _: self.scrub())

    async def within(self, seconds: float) -> None:
        """Plan a scrub. `Remover` does that for everything that is removed."""
        if self.enabled:
            await self._jobs.plan(SCRUB, due=self._clock.time() + seconds)

    async def scrub(self) -> None:
        """If anything was erased, have the server rewrite its files without it."""
        if self.enabled and (await self._jobs.holds(SCRUB) or await self._jobs.holds(REWRITE)):
            await self._jobs.postpone(REWRITE, self._clock.time() + AFTER_ERASURE)
            await self._jobs.finish(SCRUB)
            try:
                await rewrite_files(self._connection)
            except NotAllowedError as refusal:
                if self._is_required:
                    raise
                log.warning("%s", refusal)
            await self._jobs.finish(REWRITE)
