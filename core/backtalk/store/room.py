"""A channel as the store knows it: its chain, and the rules that its moderators have set."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from datetime import UTC, datetime
from math import inf
from secrets import token_hex
from time import time
from typing import TYPE_CHECKING

from backtalk.chain import contents, scripts
from backtalk.chain.chain import Chain
from backtalk.errors import BacktalkError
from backtalk.events import Channel, Message, User
from backtalk.redis import keys
from backtalk.redis.notes import Notes
from backtalk.speech.memory import Memory
from backtalk.speech.speaker import Speaker
from backtalk.store import erasure, learning
from backtalk.store.consent import Consent
from backtalk.text.wordlist import WordList

if TYPE_CHECKING:
    from backtalk.store.store import Store

LONGEST_LIST = 1_000


class Room:
    """A snapshot that is cheap to keep: every write checks that its revision is still the current one.

    A channel that nobody has configured or taught has a room too, but nothing of it is stored.
    """

    def __init__(self, store: Store, channel: Channel) -> None:
        self.store = store
        self.channel = channel.model_copy(update={"thread": ""})
        self.consent = Consent(store.connection, channel.platform)
        self._said = Memory()
        self._stored_channel: Channel | None = None
        self._seen_live = False
        self.blocked = WordList()
        self._adopt("", {}, {})

    def _adopt(
        self, room_id: str, fields: Mapping[bytes, bytes], server_fields: Mapping[bytes, bytes]
    ) -> None:
        own, server = _grouped(fields), _grouped(server_fields)
        facts = own[""]
        self.id = room_id
        self.chain = Chain(self.store.connection, room_id or "none", int(float(facts.get("next", 0))))
        self.revision = facts.get("revision", "")
        self.settings = self.store.defaults
        for name, value in own["set"].items():
            self.settings = self.settings.changed(name, value)
        self.learning = facts.get("learning", "on" if self.store.terminal else "off") == "on"
        self.since = float(facts.get("since", -inf))
        """When learning last began. Live messages from before then are replays."""
        self.wiped = float(facts.get("wiped", -inf))
        self.lost = float(facts["lost"]) if "lost" in facts else None
        self._unvisited = "unvisited" in facts
        if (words := own["block"].keys() | server["block"].keys()) != self.blocked.words:
            self.blocked = WordList(words)
        self.ignored = server["ignore"] | own["ignore"]
        """User id -> name."""
        self.erasures = erasure.Erasures(own["erased-author"], own["erased-span"])
        self.deleted_threads = own["deleted-thread"].keys()
        self.admitted: dict[str, float] = {}
        """Author -> the time up to which nothing of theirs may be learned, for authors seen lately."""
        self._description: tuple[str, str, bool] | None = None

    async def refresh(self) -> None:
        """Catch up with changes made elsewhere."""
        call = self.store.connection.call
        if self.id and await call("HGET", self.chain.keys.room, "revision") == self.revision.encode():
            return
        room_id = (await call("HGET", keys.CHANNELS, self.channel.key) or b"").decode()
        fields = await call("HGETALL", keys.RoomKeys.of(room_id).room) if room_id else {}
        if b"channel" in fields:
            self._stored_channel = Channel.model_validate_json(fields[b"channel"])
            self.channel = _updated(self.channel, self._stored_channel)
        else:  # If there is an id, the room is being made or purged.
            room_id, fields = "", {}
        self._adopt(room_id, fields, await call("HGETALL", self._server_lists) if self.channel.server else {})

    async def describe(self, channel: Channel) -> None:
        """Keep the channel's name, server and encryption up to date."""
        description = (channel.name, channel.server, channel.encrypted)
        if description == self._description:
            return
        server, self.channel = self.channel.server, _updated(self.channel, channel)
        if self.id and self.channel != self._stored_channel:
            await self.amend()
        elif self.channel.server != server:
            await self.refresh()
        else:
            self._description = description

    async def amend(
        self,
        fields: Mapping[str, str | float] | None = None,
        unset: Iterable[str] = (),
        *,
        wipe: bool = False,
    ) -> None:
        """Change the room's own fields, creating it if need be."""
        await self.refresh()
        connection = self.store.connection
        await connection.force("HSETNX", keys.CHANNELS, self.channel.key, token_hex(6))
        room_id = (await connection.call("HGET", keys.CHANNELS, self.channel.key)).decode()
        if self.channel.server:
            await connection.force("SADD", self._server_rooms, room_id)
        changes = {"channel": self.channel.model_dump_json(exclude_defaults=True), **(fields or {})}
        if self.store.terminal and not self.id:
            changes["unvisited"] = ""
        request = {"revision": token_hex(8), "set": changes, "unset": list(unset), "wipe": wipe}
        await Chain(connection, room_id).run(scripts.AMEND, request)
        await self.refresh()

    @property
    def visited(self) -> bool:
        """Whether the bot has been in the channel. The operator can make a room for one that it never saw."""
        return self._seen_live or not self._unvisited

    async def visit(self) -> None:
        """Note that the bot is in the channel."""
        if not self.store.terminal:
            self._seen_live = True
            if self._unvisited:
                await self.amend(unset=["unvisited"])

    async def expect_foreign(self) -> None:
        """Note that messages from up to now may have been posted in another channel. No rule changes."""
        if not self.id:
            await self.amend()
        await self.store.connection.call("HSET", self.chain.keys.room, "foreign", time())

    async def native(self, ids: Sequence[str]) -> list[str]:
        """Those of some learned messages that are sure to have been posted in this channel."""
        await self.refresh()
        foreign = float(await self.store.connection.call("HGET", self.chain.keys.room, "foreign") or -inf)
        return [
            id for id, (_, record) in (await self.chain.find(ids)).items() if record.time / 1000 > foreign
        ]

    @property
    def capacity(self) -> int:
        return min(self.settings.keep, self.store.config.max_messages)

    @property
    def speaker(self) -> Speaker:
        settings = self.settings
        return Speaker(
            self.chain,
            settings.length,
            settings.order,
            settings.prefix,
            self.blocked,
            self.store.rng,
            self._said,
        )

    def notes(self, owner: str) -> Notes:
        async def locate(writing: bool) -> str:
            if writing:
                if not self.id:
                    await self.amend()
                await self.store.connection.call("SADD", keys.plugin_rooms(self.channel.platform), self.id)
            return keys.plugin_data(self.id or "none")

        return Notes(self.store.connection, locate, owner)

    async def learn(
        self,
        messages: Iterable[Message],
        *,
        archive: bool = False,
        names: Sequence[str] = (),
        report: learning.Report | None = None,
    ) -> learning.Report:
        """Learn whatever may be learned of some messages, leaving out the bot's `names`.

        Live messages need learning to be on, and push the oldest out of a full channel. An `archive` is
        taught deliberately: it needs no switch, and stops with `ChannelFullError` at the limit.
        A `report` of your own is kept up to date as it goes.
        """
        report = report or learning.Report()
        await learning.learn(self, messages, report, archive=archive, names=names)
        return report

    async def counts(self) -> contents.Counts:
        return await contents.counts(self.chain)

    async def top_words(self, count: int) -> list[tuple[str, int]]:
        return await contents.top_words(self.chain, count, self.blocked)

    async def surplus(self, name: str, value: str) -> int:
        """How many messages would be past `keep` or `expire` after a change of setting."""
        return await erasure.surplus(self.chain, self.settings.changed(name, value))

    async def set_learning(self, on: bool, at: datetime | None = None) -> None:
        await self.refresh()
        since = {"since": (at or datetime.now(UTC)).timestamp()} if on and not self.learning else {}
        await self.amend({"learning": "on" if on else "off", **since})

    async def set(self, name: str, value: str, by: str = "") -> None:
        """Change a setting. A lower `keep` or `expire` is carried out before this returns."""
        shown = self.settings.changed(name, value).shown(name)
        if name in ("keep", "expire"):
            await self.store.chores.trim(self, {f"set:{name}": shown}, by)
        else:
            await self.amend({f"set:{name}": shown})

    async def block(self, word: str, on: bool = True, *, server: bool = False) -> None:
        """Block or unblock a word, given in its plain form."""
        field = f"block:{word}"
        await (self._enter(field, "", len(self.blocked.words), server) if on else self._strike(field, server))

    async def ignore(self, user: User, on: bool = True, *, server: bool = False) -> None:
        field = f"ignore:{user.id}"
        await (
            self._enter(field, str(user), len(self.ignored), server) if on else self._strike(field, server)
        )

    async def _enter(self, field: str, value: str, listed: int, server: bool) -> None:
        if listed >= LONGEST_LIST:
            raise BacktalkError(f"That list is full: it holds {LONGEST_LIST:,} entries.")
        await (self._amend_server("HSET", field, value) if server else self.amend({field: value}))

    async def _strike(self, field: str, server: bool) -> None:
        await (self._amend_server("HDEL", field) if server else self.amend(unset=[field]))

    async def _amend_server(self, command: str, *arguments: str) -> None:
        await self.amend()  # A server's lists go with its last room, so it must have one.
        await self.store.connection.force(command, self._server_lists, *arguments)
        await self.store.touch_server(self.channel)
        await self.refresh()

    @property
    def _server_lists(self) -> str:
        return keys.server_lists(self.channel.platform, self.channel.server)

    @property
    def _server_rooms(self) -> str:
        return keys.server_rooms(self.channel.platform, self.channel.server)


def _updated(channel: Channel, news: Channel) -> Channel:
    """A channel with whatever another description of it knows."""
    return channel.model_copy(
        update=news.model_dump(include={"name", "server", "encrypted"}, exclude_defaults=True)
    )


def _grouped(fields: Mapping[bytes, bytes]) -> dict[str, dict[str, str]]:
    """Fields named `group:name`, by group. The rest are in the group with no name."""
    groups: dict[str, dict[str, str]] = defaultdict(dict)
    for field, value in fields.items():
        group, colon, name = field.decode().partition(":")
        groups[group if colon else ""][name if colon else group] = value.decode()
    return groups
