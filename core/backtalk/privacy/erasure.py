"""The erasures that people ask for. Each is written down as a job first, so any process can finish it.

Each counts its messages before it starts, since another process may remove some of them. Those that the bot
confirms return only once they are on the server's disk. `removal.py` takes the messages out.
"""

import logging
from collections.abc import Container, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import NamedTuple

import regex

from backtalk.chain.chain import Chain
from backtalk.chain.marks import FOREVER, THREAD
from backtalk.chain.record import Stored
from backtalk.clock import Clock
from backtalk.events import Channel
from backtalk.jobs import Job, Jobs
from backtalk.privacy.alarms import Alarms
from backtalk.privacy.consent import OPTED_OUT, Consent
from backtalk.privacy.marks import mark_for
from backtalk.privacy.removal import REQUESTED, Remover, log_erasure
from backtalk.privacy.requests import Requests
from backtalk.privacy.selection import Selection, between
from backtalk.redis import keys
from backtalk.redis.connection import Connection
from backtalk.rules import sharing
from backtalk.rules.directory import Directory

log = logging.getLogger(__name__)

# In seconds.
BEFORE_BAN = 24 * 60 * 60
CLOCKS_DIFFER = 60


class ErasureJob(Job):
    """A job of the kind `erase` (in one room), `forget` (on a platform) or `announce` (to its plugins)."""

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
    remover: Remover
    clock: Clock

    def __post_init__(self) -> None:
        self.jobs.register("erase", ErasureJob, lambda job: self._erase(job, self._since(job)))
        self.jobs.register("forget", ErasureJob, lambda job: self._forget(job, self._since(job)))

    async def erase(
        self,
        channels: Sequence[Channel],
        *selections: Selection,
        at: datetime | None = None,
        by: str = "",
        across: Channel | None = None,
    ) -> Erased:
        """Erase some messages for good, in one channel or in many.

        With `across`, its marks also hold in every channel that this one's server has or will have.
        """
        asked = self.clock.timestamp(at)
        marks = {field: until for one in selections for field, until in mark_for(one, asked).items()}
        entries = [await self.directory.open(channel) for channel in channels]
        for entry in entries if marks else ():  # What is not held yet must be kept out too.
            await entry.create()
        counts = {
            (entry, one): await one.count(entry.chain) for entry in entries if entry.id for one in selections
        }
        jobs = [ErasureJob(kind="erase", room=entry.id, selection=one, asked=asked) for entry, one in counts]
        async with self.jobs.taking_on(*jobs):
            if across and marks:
                await self.directory.amend_server(await self.directory.open(across), marks)
            for job in jobs:
                await self._erase(job)
        for (entry, selection), count in counts.items():
            if count or len(entries) == 1:
                log_erasure(by, count, str(selection), entry.channel)
        await self.connection.synced()
        return Erased(sum(counts.values()), len({entry for (entry, _), count in counts.items() if count}))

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
        for entry in await self.directory.by_ids(await Consent(self.connection, platform).rooms(user_id)):
            if count := await theirs.count(entry.chain, spared):
                counts[entry.channel] = count
        async with self.jobs.taking_on(job):
            await self._forget(job, spared)
        for channel, count in counts.items():
            log_erasure(user_id, count, "of their own", channel)
        if opt_out or not counts:
            log.info("%r %s on %r.", user_id, "opted out" if opt_out else "was forgotten", platform)
        await self.connection.synced()
        return Erased(sum(counts.values()), len(counts))

    async def ban(self, channel: Channel, user_id: str, at: datetime) -> None:
        """Erase what someone said in a channel in the day before they were banned from it.

        Bans come in thousands from shared lists, so one leaves nothing behind unless it has work to do, or
        would have had but for a wipe.
        """
        entry, banned = await self.directory.open(channel), at.timestamp()
        if not entry.id:
            return
        theirs = Selection(author=user_id, since=banned - BEFORE_BAN)
        # The news can come so late that they have been let back in.
        spared = between(banned + CLOCKS_DIFFER, self.clock.time())
        count = await theirs.count(entry.chain, spared)
        timers = await Alarms(entry, self.remover).where(lambda alarm: alarm.is_in(theirs))
        if count or timers or entry.rules.wiped > banned - BEFORE_BAN:
            job = ErasureJob(kind="erase", room=entry.id, selection=theirs, asked=banned)
            async with self.jobs.taking_on(job):
                await self._erase(job, spared)
            log_erasure("A ban", count, str(theirs), entry.channel)
            await self.connection.synced()

    async def keep_out(self, platform: str, user_id: str, until: float) -> None:
        """Bar what a person has said up to a time, or `OPTED_OUT`. It erases nothing."""
        consent = Consent(self.connection, platform)
        await Requests(self.connection, platform, user_id).latest(self.clock.time())
        await consent.withdraw(user_id, until)
        await self.directory.touch(*await consent.rooms(user_id))

    async def opt_in(self, platform: str, user_id: str, at: datetime | None = None) -> None:
        consent = Consent(self.connection, platform)
        await consent.restore(user_id, self.clock.timestamp(at))
        await self.directory.touch(*await consent.rooms(user_id))
        log.info("%r opted in on %r.", user_id, platform)
        await self.connection.synced()

    async def wipe(self, channel: Channel, at: datetime | None = None, by: str = "") -> int:
        """Erase a channel's whole chain, keep its settings, and count what went."""
        entry = await self.directory.open(channel)
        if not entry.id:
            return 0
        count = await entry.chain.size()
        wiped = {"wiped": self.clock.timestamp(at), "lifted": int(self.clock.time() * 1000)}
        async with self.remover.dropping(REQUESTED):
            await entry.amend({**wiped, "next": None, "foreign": None}, wipe=True)
            await self.connection.call("UNLINK", keys.replies(entry.id))
        await self.remover.whereabouts.prune_later()
        log_erasure(by, count, "by a wipe", entry.channel)
        await self.connection.synced()
        return count

    async def delete(self, channel: Channel, ids: Sequence[str]) -> list[Stored]:
        """Unlearn messages for good, even ones that have not arrived yet.

        An id may be that of an edit. Such messages are only returned, for the caller to restore.
        """
        entry = await self.directory.open(channel)
        if entry.rules.learning:
            await entry.create()
        if not entry.id:
            return []
        await self.remover.enforce(entry.chain, dict.fromkeys(ids, FOREVER))
        found = await entry.chain.find(ids)
        if late := [id for id, stored in found.items() if stored.record.id == id]:  # Learned meanwhile.
            await self.remover.enforce(entry.chain, dict.fromkeys(late, FOREVER))
        return list({stored for stored in found.values() if stored.record.id not in found})

    async def delete_thread(self, channel: Channel) -> None:
        """Unlearn the messages of a thread that was deleted. Nobody waits for this to reach the disk."""
        if (entry := await self.directory.open(channel)).id:
            selection = Selection(thread=channel.thread)
            count = await selection.count(entry.chain)
            job = ErasureJob(kind="erase", room=entry.id, selection=selection, asked=self.clock.time())
            async with self.jobs.taking_on(job):
                await self._erase(job)
            log_erasure("A thread's deletion", count, str(selection), entry.channel)

    async def purge(self, channel: Channel) -> None:
        """Drop all that is stored of a channel, its settings too."""
        entry = await self.directory.open(channel)
        if room_id := entry.id:
            async with self.remover.dropping(REQUESTED):
                await sharing.talk_from(self.directory, entry, [])
                await sharing.end_all(self.directory, entry)
                await Consent(self.connection, channel.platform).drop_room(room_id)
                await self.directory.drop(entry)
            await self.jobs.drop_room(room_id)
            log.info("Purged %r.", channel.key)

    async def finish(self, job: ErasureJob) -> None:
        """Take a job off the list, and plan a scrub."""
        async with self.remover.dropping(REQUESTED):  # Its entry holds the word, or the person's id.
            await self.jobs.finish(job)

    async def unlearn(self, chain: Chain, selection: Selection, spared: Container[int] = ()) -> None:
        """Unlearn the messages that a selection matches, apart from those whose time is `spared`."""
        async for some in selection.messages(chain, spared):
            await self.remover.remove(chain, REQUESTED, some)

    async def _erase(self, job: ErasureJob, spared: Container[int] = ()) -> None:
        selection = job.selection
        if entry := await self.directory.by_id(job.room):
            await entry.amend(mark_for(selection, job.asked))
            if selection.criteria == ["thread"]:
                marks = {THREAD + selection.thread: FOREVER}
                await self.remover.remove(entry.chain, REQUESTED, [], marks=marks)
            await self.unlearn(entry.chain, selection, spared)
            await Alarms(entry, self.remover).erase(
                lambda alarm: alarm.is_in(selection) and round(alarm.started * 1000) not in spared
            )
        if selection.word:
            regex.purge()  # It keeps the text of every pattern, even of one that it is told not to cache.
        await self.finish(job)

    async def _forget(self, job: ErasureJob, spared: Container[int]) -> None:
        user_id, consent = job.selection.author, Consent(self.connection, job.platform)
        await self.keep_out(job.platform, user_id, OPTED_OUT if job.opt_out else job.asked)
        for entry in await self.directory.by_ids(await consent.rooms(user_id)):
            await self.unlearn(entry.chain, job.selection, spared)
        # The plugins that must hear of it may run in another process.
        announcement = ErasureJob(kind="announce", platform=job.platform, selection=job.selection)
        async with self.jobs.taking_on(announcement):
            await self.finish(job)
            await self.jobs.do(announcement)

    def _since(self, job: ErasureJob) -> Container[int]:
        """The times that a late erasure spares: those after it was asked for."""
        return () if job.opt_out or job.selection.thread else between(job.asked, self.clock.time())
