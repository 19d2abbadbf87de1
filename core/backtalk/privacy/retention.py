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
from backtalk.rules.rulebook import Rulebook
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
    async def changing_limits(self, books: Sequence[Rulebook], by: str) -> AsyncIterator[None]:
        """Change `keep` or `expire` inside this. Whatever is then past them rolls off, even after a crash."""
        jobs = [Job(kind="trim", room=book.id) for book in books]
        async with self.jobs.taking_on(*jobs):
            yield
            await self.jobs.plan(*jobs)  # Another process may have found nothing to do, and finished them.
            counts = [await self._trim(job) for job in jobs]
        for book, count in zip(books, counts, strict=True):
            if count:
                log_erasure(by, count, "by a setting", book.channel)
        if any(counts):
            await self.directory.connection.synced()

    async def surplus(self, chain: Chain, settings: Settings) -> int:
        """How many messages these settings would not keep."""
        return max(len(await self._expired(chain, settings)), await chain.size() - settings.keep)

    async def roll_off(self, book: Rulebook, reason: Reason = UNNEEDED) -> None:
        """Unlearn what is past a room's `expire` and `keep`."""
        chain = book.chain
        async for some in chain.stream(await self._expired(chain, book.rules.settings)):
            # Meanwhile `expire` may have been raised, or a wipe may have reused the numbers.
            expiry = self._expiry((await book.read()).settings)
            await self.remover.remove(chain, reason, [one for one in some if one.record.time <= expiry])
        while numbers := await timeline.oldest(chain, min(await _past_keep(book), ROLL_OFF_COUNT)):
            del numbers[await _past_keep(book) :]  # Another process may be rolling off too.
            await self.remover.remove(chain, reason, await chain.fetch(sorted(numbers)))

    async def take_over(self, book: Rulebook) -> None:
        """Apply a restored room's limits, and plan all that is to go from it later."""
        await self.roll_off(book)
        await self.watch(book)
        if book.rules.lost is not None:
            await self.jobs.postpone(Job(kind="purge", room=book.id), book.rules.lost + PURGE_AFTER_LOSS)

    async def watch(self, book: Rulebook) -> None:
        """Have the next message to expire roll off on time."""
        if expire := book.rules.settings.expire:
            now = self.clock.time()
            earliest = min((await timeline.earliest_time(book.chain) or inf) / 1000, now)
            due = min(earliest + expire.total_seconds(), now + CHECK_EXPIRY_WITHIN)
            await self.jobs.plan(Job(kind="expire", room=book.id), due=due)
            await self.jobs.plan(Job(kind="expire marks", room=book.id), due=now + CHECK_EXPIRY_WITHIN)

    async def watch_once(self, book: Rulebook) -> None:
        """For live messages: they are never the next to expire, but a new room can inherit a limit."""
        if book.rules not in self._watched:
            await self.watch(book)
            self._watched.add(book.rules)

    async def lose(self, book: Rulebook) -> None:
        """Have a channel's data go in a week, unless the bot comes back. It can lose only what it had."""
        if (await book.read()).lost is None and book.id and book.visited:
            await self.jobs.postpone(Job(kind="purge", room=book.id), self.clock.time() + PURGE_AFTER_LOSS)
            await book.amend({"lost": self.clock.time()})
            log.info("Lost %r: its data goes in 7 days unless the bot returns.", book.channel.key)

    async def regain(self, book: Rulebook) -> None:
        rules = await book.read()
        await book.visit()
        if rules.lost is not None:
            await book.amend({"lost": None})
            await self.jobs.finish(Job(kind="purge", room=book.id))

    async def _trim(self, job: Job) -> int:
        count = 0
        if book := await self.directory.by_id(job.room):
            count = await self.surplus(book.chain, book.rules.settings)
            async with self.remover.dropping(TRIMMED):  # An earlier attempt may have died before its scrub.
                await self.roll_off(book, TRIMMED)
            await self.watch(book)
        await self.jobs.finish(job)
        return count

    async def _expire(self, job: Job) -> None:
        book = await self.directory.by_id(job.room)
        if not (book and book.rules.settings.expire):
            await self.jobs.finish(job)
            return
        await self.roll_off(book)
        await self.jobs.postpone(job, self.clock.time() + CHECK_EXPIRY_WITHIN)
        await self.watch(book)

    async def _expire_marks(self, job: Job) -> None:
        book = await self.directory.by_id(job.room)
        if book and book.rules.settings.expire:
            await expire_marks(book, self._expiry(book.rules.settings) / 1000)
        await self.jobs.finish(job)

    async def _expired(self, chain: Chain, settings: Settings) -> Sequence[int]:
        return await timeline.between(chain, until=self._expiry(settings)) if settings.expire else []

    def _expiry(self, settings: Settings) -> float:
        """The time, in milliseconds, up to which messages are too old."""
        return (self.clock.time() - settings.expire.total_seconds()) * 1000 if settings.expire else -inf


async def _past_keep(book: Rulebook) -> int:
    keep = (await book.read()).settings.keep
    return max(await book.chain.size() - keep, 0)
