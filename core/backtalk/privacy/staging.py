"""Staged rooms, which a restore builds out of sight. No erasure reaches them, so they must not outlast it."""

import asyncio
from collections.abc import AsyncIterator, Awaitable, Callable
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass
from functools import partial
from secrets import token_hex

from backtalk.errors import BacktalkError, StoreUnavailableError
from backtalk.events import Channel
from backtalk.jobs import Job, Jobs
from backtalk.privacy.consent import Consent
from backtalk.privacy.removal import REQUESTED, Remover
from backtalk.redis import keys
from backtalk.redis.connection import Connection
from backtalk.redis.scripts import Script
from backtalk.rules.directory import Directory

LEASE_SECONDS = 15
SWEEP = Job(kind="drafts")
RENEW = Script(
    "local holder, milliseconds = unpack(request)",
    "return redis.call('GET', KEYS[1]) == holder and redis.call('PEXPIRE', KEYS[1], milliseconds)",
    flags="allow-oom",
)


class CalledOffError(BacktalkError):
    def __init__(self) -> None:
        super().__init__("This restore was called off, by another or by a repair, or because it stalled.")


@dataclass
class Staging:
    connection: Connection
    directory: Directory
    jobs: Jobs
    remover: Remover

    def __post_init__(self) -> None:
        self.jobs.register(SWEEP.kind, Job, lambda _: self._drop_abandoned())

    async def drop_all(self) -> None:
        """Drop every staged room, and call off a restore that is running."""
        await self.connection.call("DEL", keys.RESTORE_LEASE)
        await self._drop_abandoned()

    @asynccontextmanager
    async def lease(self) -> AsyncIterator[Callable[[], Awaitable[None]]]:
        """Keep staged rooms while this process lives. It yields a check that raises if they may be gone."""
        await self.drop_all()
        holder = token_hex(8)
        await self.connection.force("SET", keys.RESTORE_LEASE, holder, "PX", round(LEASE_SECONDS * 1000))
        await (renew := partial(self._renew, holder))()
        renewing = asyncio.create_task(_keep_calling(renew))
        try:
            yield renew
        finally:
            renewing.cancel()
            with suppress(StoreUnavailableError):
                await self.connection.run(RENEW, [keys.RESTORE_LEASE], [holder, 0])
                await self._drop_abandoned()

    async def _renew(self, holder: str) -> None:
        if not await self.connection.run(RENEW, [keys.RESTORE_LEASE], [holder, round(LEASE_SECONDS * 1000)]):
            raise CalledOffError
        await self.jobs.plan(SWEEP)

    async def _drop_abandoned(self) -> None:
        call = self.connection.call
        listed = await call("HGETALL", keys.RESTORING)  # First, so that it holds none of a later restore's.
        if await call("EXISTS", keys.RESTORE_LEASE):
            return
        for room_id, key in listed.items():
            if await call("HGET", keys.CHANNELS, key) != room_id:
                await self._drop(room_id.decode(), Channel(key=key.decode()))
            await call("HDEL", keys.RESTORING, room_id)
        await self.jobs.finish(SWEEP)

    async def _drop(self, room_id: str, channel: Channel) -> None:
        if described := await self.connection.call("HGET", keys.room_fields(room_id), "channel"):
            channel = Channel.model_validate_json(described)
        await Consent(self.connection, channel.platform).drop_room(room_id)
        await self.directory.unlist(room_id, channel)
        async with self.remover.dropping(REQUESTED):
            await self.connection.call("UNLINK", *keys.all_of_room(room_id))
            await self.jobs.drop_room(room_id)


async def _keep_calling(renew: Callable[[], Awaitable[None]]) -> None:
    with suppress(BacktalkError):  # The restore finds out by itself, before it shows anything.
        while True:
            await asyncio.sleep(LEASE_SECONDS / 10)
            await renew()
