"""What goes with nobody asking: messages past `keep` or `expire`, and channels that the bot has lost."""

import logging
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from dataclasses import dataclass, field
from math import inf
from weakref import WeakSet

from backtalk.chain import timeline
from backtalk.chain.chain import Chain
from backtalk.clock import Clock
from backtalk.jobs import Job, Jobs
from backtalk.privacy.marks import expire_marks
from backtalk.privacy.removal import TRIMMED, UNNEEDED, Reason, Remover, log_erasure
from backtalk.rules.directory import Directory
from backtalk.rules.entry import RoomEntry
from backtalk.rules.rules import Rules
from backtalk.rules.settings import Settings

log = logging.getLogger(__name__)

ROLL_OFF_COUNT = 5_000
# In seconds.
CHECK_EXPIRY_WITHIN = 60 * 60
PURGE_AFTER_LOSS = 7 * 24 * 60 * 60


@dataclass
class Retention:
    directory: Directory
    jobs: Jobs
    remover: Remover
    clock: Clock
    _watched: WeakSet[Rules] = field(default_factory=WeakSet)

    def __post_init__(self) -> None:
        self.jobs.register("trim", Job, self._trim)
        self.jobs.register("expire", Job, self._expire)
        self.jobs.register("expire marks", Job, self._expire_marks)

    @asynccontextmanager
    async def changing_limits(self, entries: Sequence[RoomEntry], by: str) -> AsyncIterator[None]:
        """Change `keep` or `expire` inside this. Whatever is then past them rolls off, even after a crash."""
        jobs = [Job(kind="trim", room=entry.id) for entry in entries]
        async with self.jobs.taking_on(*jobs):
            yield
            await self.jobs.plan(*jobs)  # Another process may have found nothing to do, and finished them.
            counts = [await self._trim(job) for job in jobs]
        for entry, count in zip(entries, counts, strict=True):
            if count:
                log_erasure(by, count, "by a setting", entry.channel)
        if any(counts):
            await self.directory.connection.synced()

    async def surplus(self, chain: Chain, settings: Settings) -> int:
        """How many messages these settings would not keep."""
        return max(len(await self._expired(chain, settings)), await chain.size() - settings.keep)

    async def roll_off(self, entry: RoomEntry, reason: Reason = UNNEEDED) -> None:
        """Unlearn what is past a room's `expire` and `keep`."""
        chain = entry.chain
        async for some in chain.stream(await self._expired(chain, entry.rules.settings)):
            # Meanwhile `expire` may have been raised, or a wipe may have reused the numbers.
            expiry = self._expiry((await entry.read()).settings)
            await self.remover.remove(chain, reason, [one for one in some if one.record.time <= expiry])
        while numbers := await timeline.oldest(chain, min(await _past_keep(entry), ROLL_OFF_COUNT)):
            del numbers[await _past_keep(entry) :]  # Another process may be rolling off too.
            await self.remover.remove(chain, reason, await chain.fetch(sorted(numbers)))

    async def take_over(self, entry: RoomEntry) -> None:
        """Apply a restored room's limits, and plan all that is to go from it later."""
        await self.roll_off(entry)
        await self.watch(entry)
        if entry.rules.lost is not None:
            await self.jobs.postpone(Job(kind="purge", room=entry.id), entry.rules.lost + PURGE_AFTER_LOSS)

    async def watch(self, entry: RoomEntry) -> None:
        """Have the next message to expire roll off on time."""
        if expire := entry.rules.settings.expire:
            now = self.clock.time()
            earliest = min((await timeline.earliest_time(entry.chain) or inf) / 1000, now)
            due = min(earliest + expire.total_seconds(), now + CHECK_EXPIRY_WITHIN)
            await self.jobs.plan(Job(kind="expire", room=entry.id), due=due)
            await self.jobs.plan(Job(kind="expire marks", room=entry.id), due=now + CHECK_EXPIRY_WITHIN)

    async def watch_once(self, entry: RoomEntry) -> None:
        """For live messages: they are never the next to expire, but a new room can inherit a limit."""
        if entry.rules not in self._watched:
            await self.watch(entry)
            self._watched.add(entry.rules)

    async def lose(self, entry: RoomEntry) -> None:
        """Have a channel's data go in a week, unless the bot comes back. It can lose only what it had."""
        if (await entry.read()).lost is None and entry.id and entry.visited:
            await self.jobs.postpone(Job(kind="purge", room=entry.id), self.clock.time() + PURGE_AFTER_LOSS)
            await entry.amend({"lost": self.clock.time()})
            log.info("Lost %r: its data goes in 7 days unless the bot returns.", entry.channel.key)

    async def regain(self, entry: RoomEntry) -> None:
        rules = await entry.read()
        await entry.visit()
        if rules.lost is not None:
            await entry.amend({"lost": None})
            await self.jobs.finish(Job(kind="purge", room=entry.id))

    async def _trim(self, job: Job) -> int:
        count = 0
        if entry := await self.directory.by_id(job.room):
            count = await self.surplus(entry.chain, entry.rules.settings)
            async with self.remover.dropping(TRIMMED):  # An earlier attempt may have died before its scrub.
                await self.roll_off(entry, TRIMMED)
            await self.watch(entry)
        await self.jobs.finish(job)
        return count

    async def _expire(self, job: Job) -> None:
        entry = await self.directory.by_id(job.room)
        if not (entry and entry.rules.settings.expire):
            await self.jobs.finish(job)
            return
        await self.roll_off(entry)
        await self.jobs.postpone(job, self.clock.time() + CHECK_EXPIRY_WITHIN)
        await self.watch(entry)

    async def _expire_marks(self, job: Job) -> None:
        entry = await self.directory.by_id(job.room)
        if entry and entry.rules.settings.expire:
            await expire_marks(entry, self._expiry(entry.rules.settings) / 1000)
        await self.jobs.finish(job)

    async def _expired(self, chain: Chain, settings: Settings) -> Sequence[int]:
        return await timeline.between(chain, until=self._expiry(settings)) if settings.expire else []

    def _expiry(self, settings: Settings) -> float:
        """The time, in milliseconds, up to which messages are too old."""
        return (self.clock.time() - settings.expire.total_seconds()) * 1000 if settings.expire else -inf


async def _past_keep(entry: RoomEntry) -> int:
    keep = (await entry.read()).settings.keep
    return max(await entry.chain.size() - keep, 0)
