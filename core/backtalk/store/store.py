"""The store as a whole: opening it, and finding, moving and purging its rooms."""

import logging
from contextlib import suppress
from random import Random
from secrets import token_hex
from typing import Self

from redis.exceptions import RedisError

from backtalk.config import Config
from backtalk.errors import BacktalkError, StoreUnavailableError
from backtalk.events import Channel
from backtalk.redis import keys
from backtalk.redis.connection import Connection
from backtalk.settings import Settings
from backtalk.store.chores import Chores
from backtalk.store.consent import Consent
from backtalk.store.room import Room

log = logging.getLogger(__name__)

FORMAT_VERSION = 1
CACHED_ROOMS = 20_000


class Store:
    def __init__(self, config: Config, terminal: bool) -> None:
        self.config = config
        self.terminal = terminal
        self.connection = Connection(config)
        self.name = self.connection.name
        self.scrubs = config.redis_scrub or self.connection.embedded is not None
        self.defaults = Settings(mimic="all" if terminal else "self").changed("prefix", config.prefix)
        self.chores = Chores(self)
        self.rng = Random()
        """The source of every random choice. Seed it to repeat a run."""
        self._rooms: dict[str, Room] = {}

    @classmethod
    async def open(cls, config: Config | None = None, *, terminal: bool = False) -> Self:
        """Connect, starting the embedded server if need be.

        In a `terminal` the only user is the operator, so channels learn and mimic unless told not to.
        """
        store = cls(config or Config.load(), terminal)
        try:
            await store.connection.open()
            await store._check_format()
        except BaseException:
            await store.connection.close()
            raise
        return store

    async def close(self) -> None:
        try:
            with suppress(StoreUnavailableError):
                await self.chores.scrub()
        finally:
            await self.connection.close()

    async def __aenter__(self) -> Self:
        return self

    async def __aexit__(self, *_: object) -> None:
        await self.close()

    async def room(self, channel: Channel) -> Room:
        """A channel's room, as this process last saw it."""
        room = self._rooms.get(channel.key)
        if room is None:
            room = Room(self, channel)
            await room.refresh()
            room = self._rooms.setdefault(channel.key, room)
            if len(self._rooms) > CACHED_ROOMS:
                del self._rooms[next(iter(self._rooms))]
        await room.describe(channel)
        return room

    def cached_room(self, key: str) -> Room | None:
        return self._rooms.get(key)

    async def room_by_id(self, room_id: str) -> Room | None:
        described = await self.connection.call("HGET", keys.RoomKeys.of(room_id).room, "channel")
        if described is None:
            return None
        room = await self.room(Channel(key=Channel.model_validate_json(described).key))
        await room.refresh()
        return room if room.id == room_id else None

    async def channel_keys(self, platform: str = "") -> list[str]:
        """The keys of the stored channels, of one platform or of all."""
        found = (key.decode() for key in await self.connection.call("HKEYS", keys.CHANNELS))
        return sorted(key for key in found if not platform or key.startswith(f"{platform}:"))

    async def rooms_of_server(self, platform: str, server: str) -> list[Room]:
        ids = await self.connection.call("SMEMBERS", keys.server_rooms(platform, server))
        return [room for id in ids if (room := await self.room_by_id(id.decode()))]

    async def touch(self, room_id: str) -> None:
        """Make every process read a room's rules again before it next learns there."""
        if await self.connection.call("EXISTS", keys.RoomKeys.of(room_id).room):
            await self.connection.force("HSET", keys.RoomKeys.of(room_id).room, "revision", token_hex(8))

    async def touch_server(self, channel: Channel) -> None:
        """Make a change to a server's lists reach all its rooms, and at once in this process."""
        server = (channel.platform, channel.server)
        for room_id in await self.connection.call("SMEMBERS", keys.server_rooms(*server)):
            await self.touch(room_id.decode())
        for room in list(self._rooms.values()):
            if (room.channel.platform, room.channel.server) == server:
                await room.refresh()

    async def move(self, old_key: str, channel: Channel) -> None:
        """Give a channel all that another had, unless it has already learned something of its own."""
        old, new = await self.room(Channel(key=old_key)), await self.room(channel)
        await old.refresh()
        await new.refresh()
        room_id = old.id
        if not room_id or old is new or (new.id != room_id and await new.chain.size()):
            return
        if new.id and new.id != room_id:
            await self.purge(new)
        await self.connection.force("HSET", keys.CHANNELS, channel.key, room_id)
        await new.amend(unset=["lost"])
        await new.describe(channel)
        await self.connection.call("HDEL", keys.CHANNELS, old_key)
        await self.touch(room_id)
        await old.refresh()

    async def purge(self, room: Room) -> None:
        """Drop all that is stored of a channel, its settings too."""
        room_id, channel, call = room.id, room.channel, self.connection.call
        await self.unlist(room_id, channel.platform, channel.server)
        if not await call("EXISTS", keys.server_rooms(channel.platform, channel.server)):
            await call("UNLINK", keys.server_lists(channel.platform, channel.server))
        await call("UNLINK", *room.chain.keys, keys.plugin_data(room_id))
        await call("HDEL", keys.CHANNELS, channel.key)
        await room.refresh()
        log.info("Purged %r.", channel.key)

    async def unlist(self, room_id: str, platform: str, server: str) -> None:
        """Take a room that is about to go off the lists of its people, its server and plugins."""
        await Consent(self.connection, platform).drop_room(room_id)
        await self.connection.call("SREM", keys.server_rooms(platform, server), room_id)
        await self.connection.call("SREM", keys.plugin_rooms(platform), room_id)

    async def _check_format(self) -> None:
        try:
            version = await self.connection.call("GET", keys.FORMAT)
            if version is None:
                await self.connection.force("SET", keys.FORMAT, FORMAT_VERSION, "NX")
        except RedisError as refusal:
            raise BacktalkError(
                f"Backtalk needs Redis 7 or Valkey, but {self.name} said: {refusal}"
            ) from None
        if version not in (None, b"%d" % FORMAT_VERSION):
            raise BacktalkError(
                f"The data in {self.name} has format {version.decode(errors='replace')}, which is newer than "
                f"this release's format {FORMAT_VERSION}: upgrade Backtalk."
            )
