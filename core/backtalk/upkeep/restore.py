"""Bringing a backup back. Channels are built out of sight, and appear once the file has proved whole."""

from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from secrets import token_hex
from tempfile import TemporaryFile
from typing import IO, BinaryIO

import msgpack

from backtalk.chain.chain import LEARNING_BYTES, Addition, Chain, RefusedError, StaleError, slices
from backtalk.chain.record import Record
from backtalk.errors import BacktalkError, StoreFullError, StoreUnavailableError
from backtalk.events import Channel
from backtalk.store import erasure, keys
from backtalk.store.agenda import Chore
from backtalk.store.consent import Consent
from backtalk.store.erasure import Selection
from backtalk.store.store import Store
from backtalk.upkeep import backup_file
from backtalk.upkeep.access import RESTORING, matching_keys, scan
from backtalk.upkeep.backup import SHARED_HASHES, Totals
from backtalk.upkeep.backup_file import DamagedError, Frame

ERASURE_FIELDS = (b"erased", b"deleted")


async def restore(store: Store, file: BinaryIO, *, replace: bool = False) -> Totals:
    """With `replace`, what the backup holds takes the place of its namesakes. Other channels stay."""
    frames = backup_file.read(file)
    if not replace and await _holds_data(store):
        raise BacktalkError(
            f"There is already data in {store.name}. Add --replace to overwrite the channels that the "
            "backup holds; opt-outs and deletions are kept."
        )
    await drop_leftovers(store)
    try:
        with TemporaryFile() as held:
            restoration = _Restoration(store, held)
            await restoration.load(frames)
            return await restoration.publish()
    except StoreFullError:
        raise BacktalkError("The backup does not fit in the store's memory: raise its limit.") from None
    except StaleError:
        raise BacktalkError("Another restore or repair has called this one off.") from None
    finally:
        with suppress(StoreUnavailableError):
            await drop_leftovers(store)


async def drop_leftovers(store: Store) -> None:
    """Drop the rooms that a restore has replaced, or did not finish."""
    call = store.connection.call
    for room_id, key in (await call("HGETALL", RESTORING)).items():
        if await call("HGET", keys.CHANNELS, key) != room_id:
            await store.chores.scrub_routinely()
            await _Draft(store, key.decode(), room_id.decode()).drop()
        await call("HDEL", RESTORING, room_id)


async def _holds_data(store: Store) -> bool:
    shared = [name for pattern in SHARED_HASHES for name in await matching_keys(store.connection, pattern)]
    return bool(shared or await store.channel_keys())


class _Draft:
    """A room that no channel leads to yet."""

    def __init__(self, store: Store, key: str, room_id: str) -> None:
        self.key, self.id = key, room_id
        self.platform = Channel(key=key).platform
        self.chain = Chain(store.connection, room_id)
        self.complete = False
        self._call = store.connection.call
        self._consent = Consent(store.connection, self.platform)

    async def begin(self) -> None:
        await self._call("HSET", RESTORING, self.id, self.key)
        await self._call("HSET", self.chain.keys.room, "revision", self.id)

    async def take(self, frame: Frame) -> None:
        match frame:
            case ["messages", packed]:
                records = list(map(Record.unpack, packed))
                for part in slices(records, LEARNING_BYTES):
                    await self._learn(records[part])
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
            case ["room", fields]:
                await self._set(
                    self.chain.keys.room, {f: fields[f] for f in fields.keys() - {b"next", b"revision"}}
                )
                if server := await self._server():
                    await self._call("SADD", keys.server_rooms(self.platform, server), self.id)
                self.complete = True
            case _:
                raise DamagedError

    async def inherit_erasures(self, room_id: str) -> None:
        """What has been erased from the room that this one replaces stays erased."""
        old = keys.RoomKeys.of(room_id)
        async for marks in scan(self.chain.connection, old.erased):
            await self._mark(marks)
        fields = await self._call("HGETALL", old.room)
        await self._set(self.chain.keys.room, {f: fields[f] for f in fields if f.startswith(ERASURE_FIELDS)})

    async def honour_consent(self) -> None:
        """Note whom the room has heard, and erase those who have asked for that."""
        async for found in scan(self.chain.connection, self.chain.keys.authors):
            authors = [author.decode() for author in found]
            for author, barred in zip(authors, await self._consent.admit(authors, self.id), strict=True):
                if barred > 0:
                    await erasure.erase(self.chain, Selection(author=author), spare_after=barred)

    async def drop(self) -> None:
        await self._consent.drop_room(self.id)
        await self._call("SREM", keys.server_rooms(self.platform, await self._server()), self.id)
        await self._call("SREM", keys.plugin_rooms(self.platform), self.id)
        await self._call("UNLINK", *self.chain.keys, keys.plugin_data(self.id))

    async def _learn(self, records: Sequence[Record]) -> None:
        addition = Addition(records, revision=self.id, limit=2**32)
        try:
            await self.chain.write(addition)
        except RefusedError:  # Some were edited during the backup, which holds both versions.
            earlier = await self.chain.find([record.id for record in records])
            await erasure.unlearn(self.chain, list(set(earlier.values())))
            await self.chain.write(addition)

    async def _mark(self, stored: Mapping[bytes, bytes]) -> None:
        marks = {id.decode(): float(time) for id, time in stored.items()}
        await self.chain.write(marks=marks)
        found = (await self.chain.find(list(marks))).items()
        await erasure.unlearn(
            self.chain, [one for id, one in found if one.record.id == id and one.record.version < marks[id]]
        )

    async def _server(self) -> str:
        described = await self._call("HGET", self.chain.keys.room, "channel")
        return Channel.model_validate_json(described).server if described else ""

    async def _set(self, key: str, fields: Mapping[bytes, bytes]) -> None:
        if fields:
            await self._call("HSET", key, *_flat(fields))


class _Restoration:
    def __init__(self, store: Store, held: IO[bytes]) -> None:
        self._store = store
        self._call = store.connection.call
        self._held = held
        """Frames that change what others see wait in this file. They hold no message."""
        self._drafts: dict[str, _Draft] = {}
        """By the id that the room had."""

    async def load(self, frames: Iterable[Frame]) -> None:
        draft = None
        try:
            for frame in frames:
                match frame:
                    case ["channel", bytes(key), str(room_id)]:
                        draft = self._drafts[room_id] = _Draft(self._store, key.decode(), token_hex(6))
                        await draft.begin()
                    case _ if _is_shared(frame):
                        self._held.write(msgpack.packb(frame))
                    case _ if draft:
                        await draft.take(frame)
                    case _:
                        raise DamagedError
        except (ValueError, TypeError, AttributeError, RefusedError):
            raise DamagedError from None

    async def publish(self) -> Totals:
        drafts = [draft for draft in self._drafts.values() if draft.complete]
        for key, times in self._frames("consent"):
            await self._call(
                "ZADD", key, "GT", *(x for person, time in times.items() for x in (time, person))
            )
        for draft in drafts:
            if replaced := await self._call("HGET", keys.CHANNELS, draft.key):
                await self._call("HSET", RESTORING, replaced, draft.key)
                await draft.inherit_erasures(replaced.decode())
            await draft.honour_consent()
        for key, _ in self._frames("hash"):
            await self._call("UNLINK", key)
        for key, fields in self._frames("hash"):
            await self._call("HSET", key, *_flat(fields))
        if drafts:
            await self._call("HSET", keys.CHANNELS, *_flat({draft.key: draft.id for draft in drafts}))
        await self._resume_chores()
        return Totals(len(drafts), sum([await self._settle(draft) for draft in drafts]))

    async def _resume_chores(self) -> None:
        for (chores,) in self._frames("chores"):
            for entry, due in chores.items():
                chore = Chore.model_validate_json(entry)
                if draft := self._drafts.get(chore.room):
                    chore = chore.model_copy(update={"room": draft.id})
                await self._store.connection.insist("ZADD", keys.CHORES, "LT", due, chore.entry)
        await self._store.chores.scrub_routinely()
        for room_id in await self._call("HVALS", keys.CHANNELS):  # Their servers' lists may have changed.
            await self._store.touch(room_id.decode())

    async def _settle(self, draft: _Draft) -> int:
        await draft.honour_consent()  # Again, since until now a bot could not have seen this room.
        if room := await self._store.room_by_id(draft.id):
            await erasure.roll_off(room)
        return await draft.chain.size()

    def _frames(self, kind: str) -> Iterable[Frame]:
        self._held.seek(0)
        return (frame[1:] for frame in msgpack.Unpacker(self._held) if frame[0] == kind)


def _is_shared(frame: Frame) -> bool:
    """Whether it is about more than one room. It may name only the keys that a backup copies."""
    match frame:
        case ["hash", str(key), dict()]:
            return any(fnmatchcase(key, pattern) for pattern in SHARED_HASHES)
        case ["consent", str(key), dict()]:
            return fnmatchcase(key, keys.consent("*"))
        case ["chores", dict(chores)]:
            return all(map(Chore.model_validate_json, chores))
    return False


def _flat(fields: Mapping[str, str] | Mapping[bytes, bytes]) -> list[str | bytes]:
    return [text for pair in fields.items() for text in pair]
