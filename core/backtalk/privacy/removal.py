"""The one way out of a chain.

A `Reason` decides which mark is left, how soon the disk is scrubbed, and whether caches are dropped.
"""

import logging
from collections.abc import AsyncIterator, Callable, Mapping, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass
from itertools import islice

from backtalk.chain.chain import Chain, batches
from backtalk.chain.marks import FOREVER, THREAD, UNTIL_WIPE
from backtalk.chain.record import Record, Stored
from backtalk.chain.writing import SMALL_WRITE, Addition, StaleError
from backtalk.clock import Clock
from backtalk.events import Channel
from backtalk.jobs import Job, Jobs
from backtalk.privacy.scrubbing import AFTER_DELETION, AFTER_ERASURE, Scrubber
from backtalk.privacy.whereabouts import Whereabouts
from backtalk.rules.directory import Directory
from backtalk.text.counting import counted

log = logging.getLogger(__name__)

MARKS_AT_ONCE = 2_000

Marks = Mapping[str, float]
"""An id -> the time, in milliseconds, before which no version of it may be learned."""


@dataclass(frozen=True)
class Reason:
    """Why messages are removed, and what follows from that."""

    scrub_within: float
    """Seconds until the text is to leave the server's disk too."""
    mark: Callable[[Record], float] | None = None
    """Gives a message's mark, if it is to leave one."""
    drops_caches: bool = False
    """The room gets a new revision, so every process drops what it remembers of the room's messages."""


REQUESTED = Reason(AFTER_ERASURE, lambda _: UNTIL_WIPE, drops_caches=True)
"""Somebody asked the bot to erase it."""
TRIMMED = Reason(AFTER_ERASURE, drops_caches=True)
"""A moderator lowered `keep` or `expire`."""
DELETED = Reason(AFTER_DELETION, lambda _: FOREVER)
"""It was deleted on its platform."""
SUPERSEDED = Reason(AFTER_DELETION, lambda record: record.version + 1)
"""This version was edited or withdrawn, and a later one may come."""
UNNEEDED = Reason(AFTER_DELETION)
"""It has rolled off, or is stored again in another form."""


class RemovalJob(Job):
    """Unlearn whatever some marks bar."""

    marks: dict[str, float]


@dataclass
class Remover:
    directory: Directory
    jobs: Jobs
    scrubber: Scrubber
    whereabouts: Whereabouts
    clock: Clock

    def __post_init__(self) -> None:
        self.jobs.register("remove", RemovalJob, self._resume)

    async def remove(
        self,
        chain: Chain,
        reason: Reason,
        messages: Sequence[Stored],
        *,
        marks: Marks | None = None,
        replacement: Addition | None = None,
    ) -> None:
        """Unlearn some messages. Once that has begun, any process can finish it.

        `marks` take the place of the reason's own, and may name what the chain does not hold. A
        `replacement` is learned in the same write, and raises whatever `Chain.write` does.
        """
        if marks is None:
            marks = {one.id: reason.mark(one) for _, one in messages} if reason.mark else {}
        if not messages:
            await self._write(chain, messages, marks, replacement)
            return
        # What leaves without a mark needs no job: if it stays for now, it is the next to roll off.
        jobs = [RemovalJob(kind="remove", room=chain.room_id, marks=some) for some in _in_slices(marks)]
        async with self.jobs.taking_on(*jobs):
            await self._write(chain, messages, marks, replacement)
            await self.scrubber.within(reason.scrub_within)
            await self.whereabouts.prune_later()
            if reason.drops_caches:
                await self.directory.touch(chain.room_id)
            for job in jobs:
                await self.jobs.finish(job)

    async def enforce(self, chain: Chain, marks: Marks) -> None:
        """Leave some marks, and unlearn the messages that they bar."""
        found = await chain.find(list(marks))
        barred = {one for id, one in found.items() if one.record.id == id and one.record.version < marks[id]}
        threads = [id.removeprefix(THREAD).encode() for id in marks if id.startswith(THREAD)]
        in_threads = await chain.fetch(await chain.every_number("threads", threads))
        barred.update(one for one in in_threads if THREAD + one.record.thread in marks)
        await self.remove(chain, DELETED, sorted(barred), marks=marks)

    @asynccontextmanager
    async def dropping(self, reason: Reason) -> AsyncIterator[None]:
        """A block in which whole keys or fields are deleted. It plans their scrub, so a crash loses none."""
        await self.scrubber.within(reason.scrub_within)
        yield
        await self.scrubber.within(reason.scrub_within)  # A scrub may have begun meanwhile.

    async def _write(
        self, chain: Chain, messages: Sequence[Stored], marks: Marks, replacement: Addition | None
    ) -> None:
        now = self.clock.time()
        if replacement:
            await chain.write(replacement, messages, marks, now)
            return
        held = {record.id for _, record in messages}
        for others in _in_slices({id: mark for id, mark in marks.items() if id not in held}):
            await chain.write(None, (), others, now)
        for some in in_small_writes(messages):
            while some:
                ids = [record.id for _, record in some]
                try:
                    await chain.write(None, some, {id: marks[id] for id in ids if id in marks}, now)
                except StaleError:  # Someone else edited or erased one of them meanwhile.
                    found = (await chain.find(ids)).items()
                    some = [one for id, one in found if one.record.version < marks.get(id, FOREVER)]
                else:
                    break

    async def _resume(self, job: RemovalJob) -> None:
        chain = Chain(self.directory.connection, job.room)
        async with self.dropping(DELETED):  # Perhaps all that was left to do is the scrub.
            if await chain.connection.call("EXISTS", chain.keys.room):
                await self.enforce(chain, job.marks)
        await self.jobs.finish(job)


def in_small_writes(messages: Sequence[Stored]) -> list[list[Stored]]:
    """Some messages, cut into as many as one write can unlearn without holding the server for long."""
    return list(batches(messages, SMALL_WRITE, lambda stored: stored.record.weight))


def log_erasure(by: str, count: int, how: str, channel: Channel) -> None:
    log.info("%r erased %s %s in %r.", by or "The operator", counted(count, "message"), how, channel.key)


def _in_slices(marks: Marks) -> list[dict[str, float]]:
    items = iter(marks.items())
    return [dict(islice(items, MARKS_AT_ONCE)) for _ in range(0, len(marks), MARKS_AT_ONCE)]
