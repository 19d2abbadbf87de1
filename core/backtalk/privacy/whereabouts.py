"""Pruning the whereabouts: the list of which rooms have heard whom, by which a person is forgotten.

A person comes off a room's list once the room holds nothing of theirs.
"""

from collections.abc import AsyncIterator
from dataclasses import dataclass

from backtalk.clock import Clock
from backtalk.events import Channel
from backtalk.jobs import Job, Jobs
from backtalk.privacy.consent import ANYONE, Consent, digest
from backtalk.redis.scanning import scan
from backtalk.rules.directory import Directory
from backtalk.rules.entry import RoomEntry

PRUNE = Job(kind="whereabouts")
# In seconds.
PRUNE_WITHIN = 12 * 60 * 60
CLAIM = 60 * 60


@dataclass
class Whereabouts:
    directory: Directory
    jobs: Jobs
    clock: Clock

    def __post_init__(self) -> None:
        self.jobs.register(PRUNE.kind, Job, lambda _: self._prune())

    async def prune_later(self) -> None:
        await self.jobs.plan(PRUNE, due=self.clock.time() + PRUNE_WITHIN)

    async def _prune(self) -> None:
        if not await self.jobs.claim(PRUNE, CLAIM):
            return
        for platform in {Channel(key=key).platform for key in await self.directory.channel_keys()}:
            consent = Consent(self.directory.connection, platform)
            async for room_id, listed in consent.listed():
                if entry := await self.directory.by_id(room_id):
                    await self._prune_room(consent, entry, listed)
        await self.jobs.finish(PRUNE)

    async def _prune_room(self, consent: Consent, entry: RoomEntry, listed: set[bytes]) -> None:
        """Unlist those who have no message in a room.

        A learner may be about to write for one of them, so meanwhile the room is listed as hearing anyone.
        """
        absent = listed - {ANYONE} if entry.rules.followed else set(listed)
        async for authors in _authors(entry):
            absent.difference_update(authors)
        if not absent:
            return
        await consent.enlist([ANYONE], entry.id)
        await consent.unlist(list(absent - {ANYONE}), entry.id)
        await self.directory.touch(entry.id)  # From here on, every learner lists its authors again.
        if not entry.rules.followed:
            async for authors in _authors(entry):
                await consent.enlist(authors, entry.id)
            await consent.unlist([ANYONE], entry.id)


async def _authors(entry: RoomEntry) -> AsyncIterator[list[bytes]]:
    async for found in scan(entry.connection, entry.chain.keys.authors):
        yield [digest(author.decode()) for author in found]
