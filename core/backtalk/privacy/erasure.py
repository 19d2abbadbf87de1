"""Every erasure that somebody asks for. Each is written down first, so any process can finish it.

They count their messages before they start, since another process may lend a hand.
"""

import logging
from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

from backtalk.chain.record import Stored
from backtalk.chain.writing import FOREVER
from backtalk.clock import Clock
from backtalk.events import Channel
from backtalk.jobs import Job, Jobs
from backtalk.privacy import marks
from backtalk.privacy.consent import OPTED_OUT, Consent
from backtalk.privacy.requests import Requests
from backtalk.privacy.scrubbing import Scrubber
from backtalk.privacy.selection import Selection
from backtalk.privacy.unlearning import between, log_erasure, unlearn, unlearn_selected
from backtalk.redis import keys
from backtalk.redis.connection import Connection
from backtalk.rules import sharing
from backtalk.rules.directory import Directory

log = logging.getLogger(__name__)

MARKS_AT_ONCE = 5_000


class ErasureJob(Job):
    """`erase` in a room, `forget` on a platform, and then `announce` that to the platform's plugins."""

    platform: str = ""
    selection: Selection = Selection()
    asked: float = 0
    """When it was asked for, by the platform's clock."""
    opt_out: bool = False


class Erased(NamedTuple):
    messages: int
    channels: int


@dataclass
class Erasure:
    connection: Connection
    directory: Directory
    jobs: Jobs
    scrubber: Scrubber
    clock: Clock

    def __post_init__(self) -> None:
        self.jobs.register("erase", ErasureJob, lambda job: self._erase(job, self._since(job)))
        self.jobs.register("forget", ErasureJob, lambda job: self._forget(job, self._since(job)))

    async def erase(
        self, channels: Sequence[Channel], *selections: Selection, at: datetime | None = None, by: str = ""
    ) -> Erased:
        """Erase some messages for good, in one channel or in many."""
        asked = self.clock.timestamp(at)
        books = [book for channel in channels if (book := await self.directory.open(channel)).id]
        counts = {(book, one): await one.count(book.chain) for book in books for one in selections}
        jobs = [ErasureJob(kind="erase", room=book.id, selection=one, asked=asked) for book, one in counts]
        async with self.jobs.taking_on(*jobs):
            for job in jobs:
                await self._erase(job)
        for (book, selection), count in counts.items():
            if count or len(books) == 1:
                log_erasure(by, count, str(selection), book.channel)
        return Erased(sum(counts.values()), len({book for (book, _), count in counts.items() if count}))

    async def forget(
        self,
        platform: str,
        user_id: str,
        at: datetime | None = None,
        *,
        opt_out: bool = False,
        late: bool = False,
    ) -> Erased:
        """Erase a person from every channel of a platform. A `late` request spares what they said since."""
        await Requests(self.connection, platform, user_id).latest(self.clock.time())
        theirs = Selection(author=user_id)
        job = ErasureJob(
            kind="forget",
            platform=platform,
            selection=theirs,
            asked=self.clock.timestamp(at),
            opt_out=opt_out,
        )
        spared = self._since(job) if late else ()
        counts = {}
        for book in await self.directory.by_ids(await Consent(self.connection, platform).rooms(user_id)):
            if count := await theirs.count(book.chain, spared):
                counts[book.channel] = count
        async with self.jobs.taking_on(job):
            await self._forget(job, spared)
        for channel, count in counts.items():
            log_erasure(user_id, count, "of their own", channel)
        return Erased(sum(counts.values()), len(counts))

    async def opt_in(self, platform: str, user_id: str, at: datetime | None = None) -> None:
        consent = Consent(self.connection, platform)
        await consent.restore(user_id, self.clock.timestamp(at))
        await self.directory.touch(*await consent.rooms(user_id))
        await self.connection.saved()

    async def wipe(self, channel: Channel, at: datetime | None = None, by: str = "") -> int:
        """Erase a channel's whole chain, keep its settings, and count what went."""
        book = await self.directory.open(channel)
        if not book.id:
            return 0
        count = await book.chain.size()
        await self.scrubber.soon()  # In case this process dies right after the wipe.
        lifted = dict.fromkeys(["next", "foreign", *marks.lifted_by_wipe(book.rules)])
        await book.amend({"wiped": self.clock.timestamp(at), **lifted}, wipe=True)
        await self.connection.call("UNLINK", keys.replies(book.id))
        await self.scrubber.soon()
        log_erasure(by, count, "by a wipe", book.channel)
        return count

    async def delete(self, channel: Channel, ids: Sequence[str]) -> list[Stored]:
        """Unlearn messages for good, even ones that have not arrived yet.

        An id may be that of an edit. Such messages are only returned, for the caller to restore.
        """
        book = await self.directory.open(channel)
        if book.rules.learning:
            await book.create()
        if not book.id:
            return []
        for start in range(0, len(ids), MARKS_AT_ONCE):
            await book.chain.write(marks=dict.fromkeys(ids[start : start + MARKS_AT_ONCE], FOREVER))
        found = await book.chain.find(ids)
        if await unlearn(book.chain, [stored for id, stored in found.items() if stored.record.id == id]):
            await self.scrubber.routinely()
        return list({stored for stored in found.values() if stored.record.id not in found})

    async def purge(self, channel: Channel) -> None:
        """Drop all that is stored of a channel, its settings too."""
        book = await self.directory.open(channel)
        if room_id := book.id:
            await self.scrubber.soon()
            await sharing.end(self.directory, book)
            await sharing.end_all(self.directory, book)
            await Consent(self.connection, channel.platform).drop_room(room_id)
            await self.directory.drop(book)
            await self.scrubber.soon()
            await self.jobs.drop_room(room_id)
            log.info("Purged %r.", channel.key)

    async def finish(self, job: ErasureJob) -> None:
        await self.scrubber.soon()
        await self.jobs.finish(job)
        if job.selection.word:  # The entry held the word, and a scrub may have begun just before it went.
            await self.scrubber.soon()
        await self.connection.saved()

    async def _erase(self, job: ErasureJob, spared: Container[int] = ()) -> None:
        if book := await self.directory.by_id(job.room):
            await book.amend(marks.mark_for(job.selection, job.asked))
            await unlearn_selected(book.chain, job.selection, spared)
        await self.finish(job)

    async def _forget(self, job: ErasureJob, spared: Container[int]) -> None:
        user_id, consent = job.selection.author, Consent(self.connection, job.platform)
        await consent.withdraw(user_id, OPTED_OUT if job.opt_out else job.asked)
        for room_id in await consent.rooms(user_id):
            await self.directory.touch(room_id)
            if book := await self.directory.by_id(room_id):
                await unlearn_selected(book.chain, job.selection, spared)
        # The plugins that must hear of it may run in another process.
        announcement = ErasureJob(kind="announce", platform=job.platform, selection=job.selection)
        async with self.jobs.taking_on(announcement):
            await self.finish(job)
            await self.jobs.do(announcement)

    def _since(self, job: ErasureJob) -> Container[int]:
        """An erasure that is done late leaves what was said after it was asked for."""
        return () if job.opt_out else between(job.asked, self.clock.time())
