"""Work that must finish even if the process dies: erasures, roll-off, purges and scrubbing the disk.

A chore is written down before it starts and struck off when it is done. Each is safe to do twice, so
whichever process next looks at the list finishes it.
"""

from __future__ import annotations

import logging
from collections import Counter
from collections.abc import AsyncIterator, Awaitable, Callable, Mapping
from contextlib import asynccontextmanager
from datetime import UTC, datetime
from math import inf
from time import time
from typing import TYPE_CHECKING, Literal, NamedTuple

from backtalk.chain import timeline
from backtalk.events import Frozen
from backtalk.store import erasure, keys
from backtalk.store.consent import OPTED_OUT, Consent, digest
from backtalk.store.erasure import Selection
from backtalk.store.scrubbing import rewrite_files

if TYPE_CHECKING:
    from backtalk.store.room import Room
    from backtalk.store.store import Store

log = logging.getLogger(__name__)

# In seconds.
SCRUB_AFTER_ERASURE = 2 * 60
SCRUB_AFTER_DELETION = 12 * 60 * 60
PURGE_AFTER_LOSS = 7 * 24 * 60 * 60


class Chore(Frozen):
    kind: Literal["erase", "forget", "trim", "purge", "scrub"]
    room: str = ""
    platform: str = ""
    selection: Selection = Selection()
    asked: float = 0
    """When it was asked for, by the platform's clock."""
    opt_out: bool = False

    @property
    def entry(self) -> str:
        return self.model_dump_json(exclude_defaults=True)


class Erased(NamedTuple):
    messages: int
    channels: int


class Chores:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._connection = store.connection
        self._running: Counter[str] = Counter()
        self.on_forget: list[Callable[[str, str], Awaitable[None]]] = []
        """Each is called with the platform and the id of a person who is being forgotten."""

    async def erase(self, room: Room, selection: Selection, at: datetime | None = None, by: str = "") -> int:
        """Erase some of a channel's messages for good, and count them."""
        await room.refresh()
        if not room.id:
            return 0
        chore = Chore(kind="erase", room=room.id, selection=selection, asked=_timestamp(at))
        async with self._written_down(chore):
            count = await self._erase(chore, room)
        log.info("%r erased %d messages %s in %r.", by or "The operator", count, selection, room.channel.key)
        return count

    async def forget(
        self, platform: str, user_id: str, at: datetime | None = None, *, opt_out: bool = False
    ) -> Erased:
        """Erase a person from every channel of a platform."""
        selection = Selection(author=user_id)
        chore = Chore(
            kind="forget", platform=platform, selection=selection, asked=_timestamp(at), opt_out=opt_out
        )
        async with self._written_down(chore):
            return await self._forget(chore)

    async def opt_in(self, platform: str, user_id: str, at: datetime | None = None) -> None:
        consent = Consent(self._connection, platform)
        await consent.restore(user_id, _timestamp(at))
        for room_id in await consent.rooms(user_id):
            await self._store.touch(room_id)

    async def wipe(self, room: Room, at: datetime | None = None, by: str = "") -> int:
        """Erase a channel's whole chain, keep its settings, and count what went."""
        await room.refresh()
        count = await room.chain.size()
        if room.id:
            await self._scrub_within(SCRUB_AFTER_ERASURE)
            erased_authors = [f"erased-author:{author}" for author in room.erased_authors]
            await room.amend({"wiped": _timestamp(at)}, ["next", *erased_authors], wipe=True)
            await self._scrub_within(SCRUB_AFTER_ERASURE)
        log.info("%r erased all %d messages in %r.", by or "The operator", count, room.channel.key)
        return count

    async def trim(self, room: Room, changes: Mapping[str, str], by: str = "") -> None:
        """Change a room's `keep` or `expire`, and roll off whatever is past them."""
        if not room.id:
            await room.amend()
        chore = Chore(kind="trim", room=room.id)
        async with self._written_down(chore):
            await room.amend(changes)
            count = await erasure.roll_off(room)
        await self.trim_soon(room)
        log.info("%r erased %d messages by a setting in %r.", by or "The operator", count, room.channel.key)

    async def trim_soon(self, room: Room) -> None:
        """Have the next message to expire roll off on time."""
        if room.settings.expire:
            earliest = min((await timeline.earliest_time(room.chain) or inf) / 1000, time())
            await self._plan(
                Chore(kind="trim", room=room.id), earliest + room.settings.expire.total_seconds()
            )

    async def lose(self, room: Room) -> None:
        """Have a channel's data go in a week, unless the bot comes back."""
        await room.refresh()
        if room.id and room.lost is None:
            await self._plan(Chore(kind="purge", room=room.id), time() + PURGE_AFTER_LOSS)
            await room.amend({"lost": time()})
            log.info("Lost %r: its data goes in 7 days unless the bot returns.", room.channel.key)

    async def regain(self, room: Room) -> None:
        await room.refresh()
        if room.lost is not None:
            await room.amend(unset=["lost"])
            await self._connection.call("ZREM", keys.CHORES, Chore(kind="purge", room=room.id).entry)

    async def scrub_routinely(self) -> None:
        await self._scrub_within(SCRUB_AFTER_DELETION)

    async def do_due(self, now: float | None = None) -> None:
        """Do whatever is due, such as an erasure that another process did not finish."""
        for entry in await self._connection.call("ZRANGE", keys.CHORES, -inf, now or time(), "BYSCORE"):
            chore = Chore.model_validate_json(entry)
            if chore.kind == "scrub":
                await self.scrub()
            elif not self._running[chore.entry]:
                await self._resume(chore)

    async def scrub(self) -> None:
        """If anything was erased, have the server rewrite its files without it."""
        if self._store.scrubs and await self._connection.call("ZREM", keys.CHORES, Chore(kind="scrub").entry):
            try:
                await rewrite_files(self._connection)
            except BaseException:
                await self._scrub_within(SCRUB_AFTER_ERASURE)
                raise

    async def _resume(self, chore: Chore) -> None:
        room = await self._store.room_by_id(chore.room) if chore.room else None
        # What people have said since they asked is not part of what they asked for.
        if chore.kind == "forget":
            await self._forget(chore, until=chore.asked)
        elif room and chore.kind == "erase":
            await self._erase(chore, room, until=chore.asked)
        elif room and chore.kind == "purge" and room.lost is not None:
            await self._store.purge(room)
        if chore.kind != "trim":
            await self._scrub_within(SCRUB_AFTER_ERASURE)
        elif room and await erasure.roll_off(room):
            await self.scrub_routinely()
        await self._connection.call("ZREM", keys.CHORES, chore.entry)
        if room and chore.kind == "trim":
            await self.trim_soon(room)

    async def _erase(self, chore: Chore, room: Room, until: float = inf) -> int:
        if author := chore.selection.author:
            await room.amend({f"erased-author:{digest(author).hex()}": chore.asked})
        if thread := chore.selection.thread:
            await room.amend({f"deleted-thread:{thread}": ""})
        return await erasure.erase(room.chain, chore.selection, until)

    async def _forget(self, chore: Chore, until: float = inf) -> Erased:
        user_id, consent = chore.selection.author, Consent(self._connection, chore.platform)
        await consent.withdraw(user_id, OPTED_OUT if chore.opt_out else chore.asked)
        counts = []
        for room_id in await consent.rooms(user_id):
            await self._store.touch(room_id)
            if room := await self._store.room_by_id(room_id):
                counts.append(await erasure.erase(room.chain, chore.selection, until))
                log.info("%r erased %d messages of their own in %r.", user_id, counts[-1], room.channel.key)
        for tell in self.on_forget:
            await tell(chore.platform, user_id)
        return Erased(sum(counts), len(counts) - counts.count(0))

    @asynccontextmanager
    async def _written_down(self, chore: Chore) -> AsyncIterator[None]:
        self._running[chore.entry] += 1
        try:
            await self._plan(chore, 0)
            yield
            await self._scrub_within(SCRUB_AFTER_ERASURE)
            await self._connection.call("ZREM", keys.CHORES, chore.entry)
        finally:
            self._running -= Counter([chore.entry])

    async def _scrub_within(self, seconds: float) -> None:
        if self._store.scrubs:
            await self._plan(Chore(kind="scrub"), time() + seconds)

    async def _plan(self, chore: Chore, due: float) -> None:
        await self._connection.insist("ZADD", keys.CHORES, "LT", due, chore.entry)


def _timestamp(at: datetime | None) -> float:
    return (at or datetime.now(UTC)).timestamp()
