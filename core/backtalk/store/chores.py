"""Work that must finish even if the process dies: erasures, roll-off, purges and scrubbing the disk.

Each is on the agenda before it starts, and is struck off only when it is done.
"""

from __future__ import annotations

import logging
from collections.abc import Awaitable, Callable, Mapping
from datetime import datetime
from math import inf
from time import time
from typing import TYPE_CHECKING, NamedTuple

from backtalk.chain import timeline
from backtalk.errors import StoreUnavailableError
from backtalk.redis.scrubbing import rewrite_files
from backtalk.store import erasure
from backtalk.store.agenda import Agenda, Chore
from backtalk.store.attendance import Attendance
from backtalk.store.consent import OPTED_OUT, Consent
from backtalk.store.erasure import Erasures, Selection

if TYPE_CHECKING:
    from backtalk.store.room import Room
    from backtalk.store.store import Store

log = logging.getLogger(__name__)

# In seconds.
RETRY_AFTER_FAILURE = 60
SCRUB_AFTER_ERASURE = 2 * 60
CHECK_EXPIRY_WITHIN = 60 * 60
SCRUB_AFTER_DELETION = 12 * 60 * 60
PURGE_AFTER_LOSS = 7 * 24 * 60 * 60

SCRUB = Chore(kind="scrub")
REWRITE = Chore(kind="rewrite")
"""A scrub that has begun. What is erased meanwhile needs a scrub of its own."""


class Erased(NamedTuple):
    messages: int
    channels: int


class Chores:
    """Erasures count their messages before they start, since another process may lend a hand."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._agenda = Agenda(store.connection)
        self.attendance = Attendance()
        self.on_forget: list[Callable[[str, str], Awaitable[None]]] = []
        """Each is called with the platform and the id of a person who is being forgotten."""

    async def erase(self, room: Room, selection: Selection, at: datetime | None = None, by: str = "") -> int:
        """Erase some of a channel's messages for good, and count them."""
        await room.refresh()
        if not room.id:
            return 0
        count = await selection.count(room.chain)
        chore = Chore(kind="erase", room=room.id, selection=selection, asked=_timestamp(at))
        async with self._agenda.taking_on(chore):
            await self._erase(chore, room)
        _log_erasure(by, count, str(selection), room)
        return count

    async def forget(
        self, platform: str, user_id: str, at: datetime | None = None, *, opt_out: bool = False
    ) -> Erased:
        """Erase a person from every channel of a platform."""
        theirs = Selection(author=user_id)
        counts = {
            room: count
            for room_id in await self._consent(platform).rooms(user_id)
            if (room := await self._store.room_by_id(room_id)) and (count := await theirs.count(room.chain))
        }
        asked = _timestamp(at)
        chore = Chore(kind="forget", platform=platform, selection=theirs, asked=asked, opt_out=opt_out)
        async with self._agenda.taking_on(chore):
            await self._forget(chore)
            await self._announce(chore)
        for room, count in counts.items():
            _log_erasure(user_id, count, "of their own", room)
        return Erased(sum(counts.values()), len(counts))

    async def opt_in(self, platform: str, user_id: str, at: datetime | None = None) -> None:
        consent = self._consent(platform)
        await consent.restore(user_id, _timestamp(at))
        for room_id in await consent.rooms(user_id):
            await self._store.touch(room_id)

    async def wipe(self, room: Room, at: datetime | None = None, by: str = "") -> int:
        """Erase a channel's whole chain, keep its settings, and count what went."""
        await room.refresh()
        if not room.id:
            return 0
        count = await room.chain.size()
        await self._scrub_within(SCRUB_AFTER_ERASURE)  # In case this process dies right after the wipe.
        await room.amend({"wiped": _timestamp(at)}, ["next", "foreign", *room.erasures.fields], wipe=True)
        await self._scrub_within(SCRUB_AFTER_ERASURE)
        _log_erasure(by, count, "by a wipe", room)
        return count

    async def trim(self, room: Room, changes: Mapping[str, str], by: str = "") -> None:
        """Change a room's `keep` or `expire`, and roll off whatever is past them."""
        if not room.id:
            await room.amend()
        chore = Chore(kind="trim", room=room.id)
        async with self._agenda.taking_on(chore):
            await room.amend(changes)
            await self._agenda.plan(chore)  # Another process may have found nothing to do, and struck it.
            count = await self._trim(chore, room)
        if count:
            _log_erasure(by, count, "by a setting", room)

    async def trim_soon(self, room: Room) -> None:
        """Have the next message to expire roll off on time."""
        if room.settings.expire:
            earliest = min((await timeline.earliest_time(room.chain) or inf) / 1000, time())
            due = min(earliest + room.settings.expire.total_seconds(), time() + CHECK_EXPIRY_WITHIN)
            await self._agenda.plan(Chore(kind="expire", room=room.id), due)

    async def lose(self, room: Room) -> None:
        """Have a channel's data go in a week, unless the bot comes back. It can lose only what it had."""
        await room.refresh()
        if room.id and room.visited and room.lost is None:
            await self._agenda.postpone(Chore(kind="purge", room=room.id), time() + PURGE_AFTER_LOSS)
            await room.amend({"lost": time()})
            log.info("Lost %r: its data goes in 7 days unless the bot returns.", room.channel.key)

    async def regain(self, room: Room) -> None:
        await room.refresh()
        await room.visit()
        if room.lost is not None:
            await room.amend(unset=["lost"])
            await self._agenda.strike(Chore(kind="purge", room=room.id))

    async def scrub_routinely(self) -> None:
        await self._scrub_within(SCRUB_AFTER_DELETION)

    async def scrub(self) -> None:
        """If anything was erased, have the server rewrite its files without it."""
        if self._store.scrubs and (await self._agenda.holds(SCRUB) or await self._agenda.holds(REWRITE)):
            await self._agenda.postpone(REWRITE, time() + SCRUB_AFTER_ERASURE)
            await self._agenda.strike(SCRUB)
            await rewrite_files(self._store.connection)
            await self._agenda.strike(REWRITE)

    async def do_due(self, now: float | None = None) -> None:
        """Do whatever is due, such as an erasure that another process did not finish."""
        self.attendance.check_connection(time())
        now = now or time()
        async for chore in self._agenda.due(now):
            try:
                await self._resume(chore, now)
            except StoreUnavailableError:
                raise
            except Exception:  # It must not hold up the others for ever.
                await self._agenda.postpone(chore, time() + RETRY_AFTER_FAILURE)
                raise

    async def _resume(self, chore: Chore, now: float) -> None:
        room = await self._store.room_by_id(chore.room) if chore.room else None
        is_ours = chore.platform == self.attendance.platform
        match chore.kind:
            case "scrub" | "rewrite":
                await self.scrub()
            case "forget":
                await self._forget(chore, spare_after=chore.asked)
                await (self._announce(chore) if is_ours else self._leave_announcement(chore))
            case "announce":
                if is_ours:
                    await self._announce(chore)
            case "erase" if room:
                await self._erase(chore, room, spare_after=chore.asked)
            case "trim" if room:
                await self._trim(chore, room)
            case "expire" if room and room.settings.expire:
                await self._expire(chore, room)
            case "purge" if room and room.lost is not None:
                if self.attendance.is_caught_up(room.channel.platform, now):
                    await self._scrub_within(SCRUB_AFTER_ERASURE)
                    await self._store.purge(room)
                    await self._finish(chore)
            case _:
                await self._agenda.strike(chore)

    async def _erase(self, chore: Chore, room: Room, spare_after: float = inf) -> None:
        await room.amend(Erasures.note(chore.selection, chore.asked))
        await erasure.erase(room.chain, chore.selection, spare_after)
        await self._finish(chore)

    async def _forget(self, chore: Chore, spare_after: float = inf) -> None:
        user_id, consent = chore.selection.author, self._consent(chore.platform)
        await consent.withdraw(user_id, OPTED_OUT if chore.opt_out else chore.asked)
        for room_id in await consent.rooms(user_id):
            await self._store.touch(room_id)
            if room := await self._store.room_by_id(room_id):
                await erasure.erase(room.chain, chore.selection, inf if chore.opt_out else spare_after)

    async def _announce(self, chore: Chore) -> None:
        for tell in self.on_forget:
            await tell(chore.platform, chore.selection.author)
        await self._finish(chore)

    async def _leave_announcement(self, chore: Chore) -> None:
        """The messages are gone, but the plugins that must hear of it run in another process."""
        await self._agenda.plan(Chore(kind="announce", platform=chore.platform, selection=chore.selection))
        await self._finish(chore)

    async def _trim(self, chore: Chore, room: Room) -> int:
        count = await erasure.surplus(room.chain, room.settings)
        await erasure.roll_off(room)
        await self.trim_soon(room)
        await self._finish(chore)
        return count

    async def _expire(self, chore: Chore, room: Room) -> None:
        if await erasure.roll_off(room):
            await self.scrub_routinely()
        await self._agenda.postpone(chore, time() + CHECK_EXPIRY_WITHIN)
        await self.trim_soon(room)

    async def _finish(self, chore: Chore) -> None:
        await self._scrub_within(SCRUB_AFTER_ERASURE)
        await self._agenda.strike(chore)
        if chore.selection.word:  # The entry held the word, and a scrub may have begun just before it went.
            await self._scrub_within(SCRUB_AFTER_ERASURE)

    async def _scrub_within(self, seconds: float) -> None:
        if self._store.scrubs:
            await self._agenda.plan(SCRUB, time() + seconds)

    def _consent(self, platform: str) -> Consent:
        return Consent(self._store.connection, platform)


def _timestamp(at: datetime | None) -> float:
    return at.timestamp() if at else time()


def _log_erasure(by: str, count: int, how: str, room: Room) -> None:
    messages = "1 message" if count == 1 else f"{count} messages"
    log.info("%r erased %s %s in %r.", by or "The operator", messages, how, room.channel.key)
