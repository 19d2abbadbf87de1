"""All the channels in the store: finding their entries, and changes that concern several of them."""

import asyncio
from collections.abc import Iterable
from secrets import token_hex
from typing import Any, NamedTuple

from backtalk.config import Config
from backtalk.events import Channel
from backtalk.redis import keys
from backtalk.redis.connection import Connection
from backtalk.redis.scripts import Script
from backtalk.rules.entry import Changes, RoomEntry
from backtalk.rules.rules import Defaults
from backtalk.rules.setting import Setting
from backtalk.rules.settings import CORE_SETTINGS, Settings

CACHED = 20_000
AT_ONCE = 500

TOUCH = Script(
    'if redis.call("EXISTS", KEYS[1]) == 1 then redis.call("HSET", KEYS[1], "revision", request) end',
    flags="allow-oom",
)


class Listing(NamedTuple):
    channel: Channel
    messages: int


class Directory:
    def __init__(self, connection: Connection, config: Config, terminal: bool) -> None:
        self.declared: dict[str, Setting[Any]] = {setting.name: setting for setting in CORE_SETTINGS}
        """The settings that this process knows. An engine adds its plugins'."""
        self.declared["prefix"].parse(config.prefix)
        values = {"prefix": config.prefix, **({"mimic": "all"} if terminal else {})}
        self.defaults = Defaults(Settings(self.declared, values, {}, {}), config.max_messages, terminal)
        self.connection = connection
        self._entries: dict[str, RoomEntry] = {}

    def last_seen(self, channel: Channel) -> RoomEntry:
        """A channel's entry, without asking the store."""
        entry = self._entries.get(channel.key)
        if entry is None:
            entry = self._entries[channel.key] = RoomEntry(self.connection, channel, self.defaults)
            if len(self._entries) > CACHED:
                del self._entries[next(iter(self._entries))]
        return entry

    async def open(self, channel: Channel, *, fresh: bool = True) -> RoomEntry:
        """A channel's entry. One that need not be `fresh` may lack other processes' latest changes."""
        entry = self.last_seen(channel)
        if fresh or entry.outdated:
            await entry.read()
        await entry.describe(channel)
        return entry

    async def by_id(self, room_id: str) -> RoomEntry | None:
        described = await self.connection.call("HGET", keys.room_fields(room_id), "channel")
        if described is None:
            return None
        entry = await self.open(Channel(key=Channel.model_validate_json(described).key))
        return entry if entry.id == room_id else None

    async def by_ids(self, room_ids: Iterable[str]) -> list[RoomEntry]:
        return [entry for room_id in room_ids if (entry := await self.by_id(room_id))]

    async def of_server(self, channel: Channel) -> list[RoomEntry]:
        return await self.by_ids(await self._members(keys.server_rooms(channel.platform, channel.server)))

    async def with_plugin_data(self, platform: str) -> list[RoomEntry]:
        return await self.by_ids(await self._members(keys.plugin_rooms(platform)))

    async def channel_keys(self, platform: str = "") -> list[str]:
        """The keys of the stored channels, of one platform or of all."""
        found = (key.decode() for key in await self.connection.call("HKEYS", keys.CHANNELS))
        return sorted(key for key in found if not platform or key.startswith(f"{platform}:"))

    async def listings(self) -> list[Listing]:
        """Every stored channel and its size, without reading its rules."""
        rooms = [keys.RoomKeys.of(id.decode()) for id in await self.connection.call("HVALS", keys.CHANNELS)]
        listings = []
        for start in range(0, len(rooms), AT_ONCE):
            some = rooms[start : start + AT_ONCE]
            described = await self.connection.call_all([("HGET", room.room, "channel") for room in some])
            sizes = await self.connection.call_all([("HLEN", room.messages) for room in some])
            listings += [
                Listing(Channel.model_validate_json(channel), size)
                for channel, size in zip(described, sizes, strict=True)
                if channel
            ]
        return listings

    async def touch(self, *room_ids: str) -> None:
        """Make every process read some rooms' rules again before it next relies on them."""
        revision = token_hex(8)
        rooms = [keys.room_fields(room_id) for room_id in room_ids]
        await asyncio.gather(*(self.connection.run(TOUCH, [room], revision) for room in rooms))

    async def amend_server(self, entry: RoomEntry, changes: Changes) -> None:
        """Change the fields that all the channels of a server share."""
        await entry.amend()  # They go with the server's last room, so it must have one.
        if kept := [part for field, value in changes.items() if value is not None for part in (field, value)]:
            await self.connection.force("HSET", entry.server_key, *kept)
        if dropped := [field for field, value in changes.items() if value is None]:
            await self.connection.force("HDEL", entry.server_key, *dropped)
        channel = entry.channel
        await self.touch(*await self._members(keys.server_rooms(channel.platform, channel.server)))
        for other in self._entries.values():
            other.outdated |= other.channel.server == channel.server
        await entry.read()
        await self.connection.saved()

    async def rename(self, old: RoomEntry, channel: Channel) -> None:
        """Have another channel's key lead to a room, in place of its own."""
        room_id, old_key = old.id, old.channel.key
        await self.connection.force("HSET", keys.CHANNELS, channel.key, room_id)
        new = self.last_seen(channel)
        await new.amend({"lost": None})
        await new.describe(channel, whole=True)
        await self.connection.call("HDEL", keys.CHANNELS, old_key)
        await self.touch(room_id)
        await old.read()

    async def unlist(self, room_id: str, channel: Channel) -> None:
        """Take a room that is about to go off the lists of its server and of plugins."""
        await self.connection.call("SREM", keys.server_rooms(channel.platform, channel.server), room_id)
        await self.connection.call("SREM", keys.plugin_rooms(channel.platform), room_id)

    async def drop(self, entry: RoomEntry) -> None:
        """Delete a room's keys, and its server's if it was the last there."""
        channel, call = entry.channel, self.connection.call
        await self.unlist(entry.id, channel)
        await entry.leave_server()
        await call("UNLINK", *keys.all_of_room(entry.id))
        await call("HDEL", keys.CHANNELS, channel.key)
        await entry.read()

    async def _members(self, key: str) -> list[str]:
        return sorted(id.decode() for id in await self.connection.call("SMEMBERS", key))
