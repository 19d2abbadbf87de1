"""A room that is being restored, and that no channel leads to yet."""

from collections.abc import Mapping, Sequence
from math import inf

from backtalk.chain import timeline
from backtalk.chain.chain import Chain, batches
from backtalk.chain.marks import marks_in
from backtalk.chain.record import Record
from backtalk.chain.writing import BULK_WRITE, Addition, UnwantedError
from backtalk.events import Channel
from backtalk.learning.indexing import Indexer
from backtalk.pacing import paced
from backtalk.privacy.consent import Consent
from backtalk.privacy.fingerprints import Fingerprints
from backtalk.privacy.marks import Marks
from backtalk.privacy.removal import REQUESTED, UNNEEDED
from backtalk.privacy.selection import Selection, between
from backtalk.redis import keys
from backtalk.redis.connection import Connection
from backtalk.redis.scanning import scan
from backtalk.rules.rules import Rules
from backtalk.store import Store
from backtalk.upkeep.backup_file import DamagedError, Frame
from backtalk.upkeep.merging import merged_room

OWN_FIELDS = {"next", "revision"}
"""These describe a stored room, and so are never copied to another."""


class StagedRoom:
    def __init__(self, store: Store, key: str, room_id: str) -> None:
        self.key, self.id = key, room_id
        self.platform = Channel(key=key).platform
        self.chain = Chain(store.connection, room_id)
        self.complete = False
        self.replaces = ""
        self._taken = -inf
        self._erased_words: set[str] = set()
        """The fingerprints that have been looked for."""
        self._store = store
        self._indexer = Indexer(store.jobs)
        self._call = store.connection.call
        self._consent = Consent(store.connection, self.platform)

    async def begin(self) -> None:
        await self._call("HSET", keys.RESTORING, self.id, self.key)
        await self._call("HSET", self.chain.keys.room, "revision", self.id)

    async def take(self, frame: Frame) -> None:
        match frame:
            case ["messages", packed]:
                records = list(map(Record.unpack, packed))
                for some in batches(records, BULK_WRITE, lambda record: record.weight):
                    await self._learn(some)
            case ["names", names]:
                heads = await self._call("HMGET", self.chain.keys.authors, *names)
                await self._set(
                    self.chain.keys.names,
                    dict(n for n, head in zip(names.items(), heads, strict=True) if head),
                )
            case ["erased", marks]:
                await self._set(self.chain.keys.erased, marks)
            case ["plugins", fields]:
                await self._call("SADD", keys.plugin_rooms(self.platform), self.id)
                await self._set(keys.plugin_data(self.id), fields)
            case ["replies", times]:
                await self._call("ZADD", keys.replies(self.id), *scored(times))
            case ["former", ranks]:
                await self._call("ZADD", self.chain.keys.former, *scored(ranks))
            case ["room", fields, *taken]:
                await self._indexer.finish()
                await self._set(
                    self.chain.keys.room, {f: fields[f] for f in fields if f.decode() not in OWN_FIELDS}
                )
                self._taken, self.complete = float(max(taken, default=-inf)), True
            case _:
                raise DamagedError

    async def tighten(self) -> None:
        """Add what has been tightened in the room that this one replaces, and join its server."""
        connection, room = self.chain.connection, self.chain.keys.room
        own = await read_fields(connection, room)
        if present := self.replaces and await read_fields(connection, keys.room_fields(self.replaces)):
            server = Channel.model_validate_json(present["channel"]).server
            inherited = await read_fields(connection, keys.server_rules(self.platform, server))
            await change_fields(connection, room, own, merged_room(own, present, inherited, self._taken))
        if server := await self._server():
            await self._call("SADD", keys.server_rooms(self.platform, server), self.id)

    async def honour_erasures(self) -> Marks:
        """Take out whatever this store or the backup knows to have been erased, and give the room's marks.

        Marks that a wipe has lifted since the backup are in force again, since that wipe is being undone.
        """
        chain, remover = self.chain, self._store.remover
        rules = await self._rules()
        for room_id in filter(None, (self.id, self.replaces)):
            async for found in marks_in(chain.connection, keys.RoomKeys.of(room_id).erased):
                edits = {id: mark.edited for id, mark in found.items() if mark.edited}
                await remover.enforce(chain, edits)
                in_force = {id: until for id, mark in found.items() if (until := mark.in_force(rules.lifted))}
                await remover.enforce(chain, in_force)
        marks = Marks(rules)
        for since, until in [*marks.spans, (-inf, marks.floor)]:
            async for some in chain.stream(await timeline.between(chain, since * 1000, until * 1000)):
                await remover.remove(chain, REQUESTED, some)
        await self._honour_people(marks)
        await self._honour_words(marks)
        return marks

    @property
    def erased_words(self) -> Fingerprints:
        """Those that `honour_erasures` found to have been erased since the backup."""
        return Fingerprints(self._erased_words)

    async def _honour_words(self, marks: Marks) -> None:
        """A word's mark does not bar learning, so the backup rightly holds what came after one."""
        if new := {word for word, asked in marks.words.items() if asked >= self._taken} - self._erased_words:
            words = Fingerprints(new)
            async for some in self.chain.stream(await timeline.everything(self.chain)):
                if found := [one async for one in paced(some) if words.found_in(one.record.text)]:
                    await self._store.remover.remove(self.chain, REQUESTED, found)
            self._erased_words |= new

    async def _honour_people(self, marks: Marks) -> None:
        """Note whom the room has heard, and erase those who asked for that or whom a moderator erased."""
        async for found in scan(self.chain.connection, self.chain.keys.authors):
            authors = [author.decode() for author in found]
            for author, asked in zip(authors, await self._consent.admit(authors, self.id), strict=True):
                for since, until in [(None, max(asked, marks.author_until(author))), *marks.spans_of(author)]:
                    if until > 0:
                        theirs = Selection(author=author, since=since)
                        later = between(until, self._store.clock.time())
                        await self._store.erasure.unlearn(self.chain, theirs, spared=later)

    async def _rules(self) -> Rules:
        server = keys.server_rules(self.platform, await self._server())
        fields, inherited = [await self._call("HGETALL", key) for key in (self.chain.keys.room, server)]
        return Rules(self._store.directory.defaults, self.platform, fields, inherited)

    async def _learn(self, records: Sequence[Record]) -> None:
        bulk = await self._indexer.defers(self.chain, records)
        addition = Addition(records, revision=self.id, limit=2**32, bulk=bulk)
        try:
            await self.chain.write(addition)
        except UnwantedError:  # Some were edited during the backup, which holds both versions.
            earlier = await self.chain.find([record.id for record in records])
            await self._store.remover.remove(self.chain, UNNEEDED, list(set(earlier.values())))
            await self.chain.write(addition)

    async def _server(self) -> str:
        described = await self._call("HGET", self.chain.keys.room, "channel")
        return Channel.model_validate_json(described).server if described else ""

    async def _set(self, key: str, fields: Mapping[bytes, bytes]) -> None:
        if fields:
            await self._call("HSET", key, *flat(fields))


async def read_fields(connection: Connection, key: str) -> dict[str, str]:
    return {
        field.decode(): value.decode() for field, value in (await connection.call("HGETALL", key)).items()
    }


async def change_fields(
    connection: Connection, key: str, old: Mapping[str, str], new: Mapping[str, str]
) -> None:
    """It adds before it deletes, so that no rule is ever missing."""
    if changed := {field: value for field, value in new.items() if old.get(field) != value}:
        await connection.call("HSET", key, *flat(changed))
    if dropped := old.keys() - new.keys():
        await connection.call("HDEL", key, *dropped)


def scored(scores: Mapping[bytes, float]) -> list[bytes | float]:
    return [part for member, score in scores.items() for part in (score, member)]


def flat(fields: Mapping[str, str] | Mapping[bytes, bytes]) -> list[str | bytes]:
    return [text for pair in fields.items() for text in pair]
