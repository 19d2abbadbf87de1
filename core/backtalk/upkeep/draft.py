"""A room that is being restored, and that no channel leads to yet."""

from collections.abc import Mapping, Sequence

from backtalk.chain.chain import Chain, batches
from backtalk.chain.record import Record
from backtalk.chain.writing import BULK_WRITE, Addition, UnwantedError
from backtalk.events import Channel
from backtalk.learning.indexing import Indexer
from backtalk.privacy.consent import Consent
from backtalk.privacy.selection import Selection
from backtalk.privacy.unlearning import between, unlearn, unlearn_selected
from backtalk.redis import keys
from backtalk.redis.scanning import scan
from backtalk.store import Store
from backtalk.upkeep.backup_file import DamagedError, Frame

ERASURE_FIELDS = (b"erased", b"deleted")


class Draft:
    def __init__(self, store: Store, key: str, room_id: str) -> None:
        self.key, self.id = key, room_id
        self.platform = Channel(key=key).platform
        self.chain = Chain(store.connection, room_id)
        self.complete = False
        self.replaces = ""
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
                await self._mark(marks)
            case ["plugins", fields]:
                await self._call("SADD", keys.plugin_rooms(self.platform), self.id)
                await self._set(keys.plugin_data(self.id), fields)
            case ["replies", times]:
                await self._call("ZADD", keys.replies(self.id), *scored(times))
            case ["former", ranks]:
                await self._call("ZADD", self.chain.keys.former, *scored(ranks))
            case ["room", fields]:
                await self._indexer.finish()
                await self._set(
                    self.chain.keys.room, {f: fields[f] for f in fields.keys() - {b"next", b"revision"}}
                )
                if server := await self._server():
                    await self._call("SADD", keys.server_rooms(self.platform, server), self.id)
                self.complete = True
            case _:
                raise DamagedError

    async def honour_erasures(self) -> None:
        """Take out whatever this store knows to have been erased."""
        if self.replaces:
            await self._inherit_marks(keys.RoomKeys.of(self.replaces))
        await self._honour_consent()

    async def _inherit_marks(self, old: keys.RoomKeys) -> None:
        async for marks in scan(self.chain.connection, old.erased):
            await self._mark(marks)
        fields = await self._call("HGETALL", old.room)
        await self._set(self.chain.keys.room, {f: fields[f] for f in fields if f.startswith(ERASURE_FIELDS)})

    async def _honour_consent(self) -> None:
        """Note whom the room has heard, and erase those who have asked for that."""
        async for found in scan(self.chain.connection, self.chain.keys.authors):
            authors = [author.decode() for author in found]
            for author, barred in zip(authors, await self._consent.admit(authors, self.id), strict=True):
                if barred > 0:
                    since = between(barred, self._store.clock.time())
                    await unlearn_selected(self.chain, Selection(author=author), spared=since)

    async def _learn(self, records: Sequence[Record]) -> None:
        bulk = await self._indexer.takes_on(self.chain, records)
        addition = Addition(records, revision=self.id, limit=2**32, bulk=bulk)
        try:
            await self.chain.write(addition)
        except UnwantedError:  # Some were edited during the backup, which holds both versions.
            earlier = await self.chain.find([record.id for record in records])
            await unlearn(self.chain, list(set(earlier.values())))
            await self.chain.write(addition)

    async def _mark(self, stored: Mapping[bytes, bytes]) -> None:
        marks = {id.decode(): float(time) for id, time in stored.items()}
        await self.chain.write(marks=marks)
        found = (await self.chain.find(list(marks))).items()
        await unlearn(
            self.chain, [one for id, one in found if one.record.id == id and one.record.version < marks[id]]
        )

    async def _server(self) -> str:
        described = await self._call("HGET", self.chain.keys.room, "channel")
        return Channel.model_validate_json(described).server if described else ""

    async def _set(self, key: str, fields: Mapping[bytes, bytes]) -> None:
        if fields:
            await self._call("HSET", key, *flat(fields))


def scored(scores: Mapping[bytes, float]) -> list[bytes | float]:
    return [part for member, score in scores.items() for part in (score, member)]


def flat(fields: Mapping[str, str] | Mapping[bytes, bytes]) -> list[str | bytes]:
    return [text for pair in fields.items() for text in pair]
