"""One channel's entry in the store: its id, its description, and its rules as they were last read."""

from collections.abc import Iterable, Mapping
from math import inf
from secrets import token_hex

from backtalk.chain import scripts
from backtalk.chain.chain import Chain
from backtalk.events import Channel
from backtalk.redis import keys
from backtalk.redis.connection import Connection
from backtalk.redis.notes import Notes
from backtalk.rules import servers
from backtalk.rules.rules import Defaults, Fields, Rules

Changes = Mapping[str, str | float | None]
"""Field -> its new value, or None to delete it."""


class RoomEntry:
    """Finds a room in the store, and holds its id, chain and rules as they were last read.

    A channel that nobody has configured or taught has one too, with no id and nothing stored.
    """

    def __init__(self, connection: Connection, channel: Channel, defaults: Defaults) -> None:
        self.connection = connection
        self.channel = channel.model_copy(update={"thread": ""})
        self._defaults = defaults
        self._stored_channel: Channel | None = None
        self._description: tuple[object, ...] | None = None
        self._seen_live = False
        self._adopt("", {}, {})
        self.outdated = True
        """This process knows that `rules` need reading again."""

    async def read(self) -> Rules:
        """The rules as they are now. It costs one short round trip unless they have changed."""
        call = self.connection.call
        self.outdated = False
        try:
            if (
                self.id
                and await call("HGET", self.chain.keys.room, "revision") == self.rules.revision.encode()
            ):
                return self.rules
            room_id = (await call("HGET", keys.CHANNELS, self.channel.key) or b"").decode()
            fields = await call("HGETALL", keys.room_fields(room_id)) if room_id else {}
            if b"channel" in fields:
                self._stored_channel = Channel.model_validate_json(fields[b"channel"])
                self.channel = _updated(self.channel, self._stored_channel, self._stored_channel.server)
            else:  # If there is an id, the room is being made or purged.
                room_id, fields = "", {}
            self._adopt(
                room_id, fields, await call("HGETALL", self.server_key) if self.channel.server else {}
            )
        except BaseException:
            self.outdated = True
            raise
        return self.rules

    async def amend(self, changes: Changes | None = None, *, wipe: bool = False) -> None:
        """Change the room's own fields, creating it if need be."""
        await self.read()
        connection, channel = self.connection, self.channel
        await connection.force("HSETNX", keys.CHANNELS, channel.key, token_hex(6))
        room_id = (await connection.call("HGET", keys.CHANNELS, channel.key)).decode()
        if channel.server:
            await connection.force("SADD", keys.server_rooms(channel.platform, channel.server), room_id)
        fields = {"channel": channel.model_dump_json(exclude_defaults=True), **(changes or {})}
        if self._defaults.terminal and not self.id:
            fields["unvisited"] = ""
        await self._write(fields, room_id, wipe)

    async def _write(self, fields: Changes, room_id: str, wipe: bool = False) -> None:
        request = {
            "revision": token_hex(8),
            "set": {field: value for field, value in fields.items() if value is not None},
            "unset": [field for field, value in fields.items() if value is None],
            "wipe": wipe,
        }
        await Chain(self.connection, room_id).run(scripts.AMEND, request)
        await self.read()
        await self.connection.saved()

    async def create(self) -> None:
        if not self.id:
            await self.amend()

    async def describe(self, channel: Channel, *, whole: bool = False) -> None:
        """Keep the channel's name, server and flags up to date.

        Only a `whole` description moves a room out of its server or back. Others may be partial, or old.
        """
        description = (
            channel.name,
            channel.server,
            channel.direct,
            channel.encrypted,
            channel.age_restricted,
        )
        if description == self._description and not whole:
            return
        if self.id and self._as_described(channel, whole) != self._stored_channel:
            await self.read()  # Another process may have changed it, or purged the room.
        described, server = self._as_described(channel, whole), self.channel.server
        if self.id and described != self._stored_channel:
            await self._store_description(described)
            return
        self.channel = described
        if described.server != server:
            await self.read()
        self._description = description

    def _as_described(self, news: Channel, whole: bool) -> Channel:
        is_placed = self.id and (self.channel.server or self.rules.left_server)
        server = news.server if whole or (news.server and not is_placed) else self.channel.server
        return _updated(self.channel, news, server)

    async def _store_description(self, described: Channel) -> None:
        if described.server != self.channel.server:
            left = {"left-server": ""} if self.channel.server else {}
            await self.amend(await self._rules_kept_in(described.server) | left)
            await self.leave_server()
        if described.server:
            rooms = keys.server_rooms(described.platform, described.server)
            await self.connection.force("SADD", rooms, self.id)
        await self._write({"channel": described.model_dump_json(exclude_defaults=True)}, self.id)

    async def _rules_kept_in(self, server: str) -> dict[str, str]:
        """The fields that keep a change of server from lifting a rule, or from erasing messages."""
        call, joined = self.connection.call, keys.server_rules(self.channel.platform, server)
        kept = servers.carried_over(
            await call("HGETALL", self.server_key), await call("HGETALL", self.chain.keys.room)
        )
        if await self.chain.size():
            kept |= servers.pinned_limits(self.rules, await call("HGETALL", joined))
        return kept

    async def leave_server(self) -> None:
        """Take the room off its server's list. The server's rules go with its last room."""
        rooms = keys.server_rooms(self.channel.platform, self.channel.server)
        await self.connection.call("SREM", rooms, self.id)
        if not await self.connection.call("EXISTS", rooms):
            await self.connection.call("UNLINK", self.server_key)

    @property
    def visited(self) -> bool:
        """Whether the bot has been in the channel. The operator can make a room for one that it never saw."""
        return self._seen_live or not self.rules.unvisited

    async def visit(self) -> None:
        if not self._defaults.terminal:
            self._seen_live = True
            if self.rules.unvisited:
                await self.amend({"unvisited": None})

    async def expect_foreign(self, until: float) -> None:
        """Note that messages from up to a time may have been posted in another channel. No rule changes."""
        await self.create()
        await self.connection.call("HSET", self.chain.keys.room, "foreign", until)

    async def native(self, ids: Iterable[str]) -> list[str]:
        """Those of some learned messages that are sure to have been posted in this channel."""
        await self.read()
        foreign = float(await self.connection.call("HGET", self.chain.keys.room, "foreign") or -inf)
        found = await self.chain.find(list(ids))
        return [id for id, (_, record) in found.items() if record.time / 1000 > foreign]

    def notes(self, owner: str) -> Notes:
        async def locate(writing: bool) -> str:
            if writing:
                await self.create()
                await self.connection.call("SADD", keys.plugin_rooms(self.channel.platform), self.id)
            return keys.plugin_data(self.id or "none")

        return Notes(self.connection, locate, owner)

    @property
    def server_key(self) -> str:
        return keys.server_rules(self.channel.platform, self.channel.server)

    def _adopt(self, room_id: str, fields: Fields, server_fields: Fields) -> None:
        self.id = room_id
        self.chain = Chain(self.connection, room_id or "none", int(float(fields.get(b"next", 0))))
        self.rules = Rules(self._defaults, self.channel.platform, fields, server_fields)
        self._description = None


def _updated(channel: Channel, news: Channel, server: str) -> Channel:
    """A channel with whatever another description of it knows."""
    known = news.model_dump(exclude={"key", "thread"}, exclude_defaults=True)
    return channel.model_copy(update=known | {"server": server})
