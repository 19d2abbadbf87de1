"""Bringing a backup back. Channels are built out of sight, and appear once the file has proved whole."""

import asyncio
from collections import defaultdict
from collections.abc import Awaitable, Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from secrets import token_hex
from tempfile import TemporaryFile
from typing import IO, BinaryIO

import msgpack

from backtalk.chain.writing import StaleError, UnwantedError
from backtalk.errors import BacktalkError, StoreFullError
from backtalk.jobs import Job
from backtalk.migration import migrate_room, migrate_shared
from backtalk.privacy.removal import UNNEEDED
from backtalk.privacy.staging import CalledOffError
from backtalk.redis import keys
from backtalk.redis.format import FORMAT_VERSION
from backtalk.redis.scanning import matching_keys
from backtalk.store import Store
from backtalk.upkeep import backup_file, plugin_data
from backtalk.upkeep.backup import SHARED_HASHES, Totals
from backtalk.upkeep.backup_file import DamagedError, Frame
from backtalk.upkeep.merging import merged_rules
from backtalk.upkeep.staged_room import StagedRoom, change_fields, flat, read_fields, scored


async def restore(store: Store, file: BinaryIO, *, replace: bool = False) -> Totals:
    """With `replace`, what the backup holds takes the place of its namesakes. Other channels stay.

    It undoes no erasure but a wipe, and loosens no rule.
    """
    frames = backup_file.read(file)
    if not replace and await _holds_data(store):
        raise BacktalkError(
            f"There is already data in {store.name}. Add --replace to overwrite the channels that the "
            "backup holds; opt-outs, erasures and stricter rules are kept."
        )
    try:
        async with store.staging.lease() as renew:
            with TemporaryFile() as held:
                restoration = _Restoration(store, held)
                await restoration.load(frames)
                totals = await restoration.publish(renew)
    except StoreFullError:
        raise BacktalkError("The backup does not fit in the store's memory: raise its limit.") from None
    except StaleError:
        raise CalledOffError from None
    await store.connection.synced()
    return totals


async def _holds_data(store: Store) -> bool:
    shared = [name for pattern in SHARED_HASHES for name in await matching_keys(store.connection, pattern)]
    return bool(shared or await store.channel_keys())


class _Restoration:
    def __init__(self, store: Store, held: IO[bytes]) -> None:
        self._store = store
        self._call = store.connection.call
        self._held = held
        """Frames that change what others see wait in this file. They hold no message."""
        self._rooms: dict[str, StagedRoom] = {}
        """By the id that the room had."""
        self._still_stored: set[StagedRoom] = set()
        self._format = FORMAT_VERSION

    async def load(self, frames: Iterator[Frame]) -> None:
        room = None
        keys_now = {id.decode(): key for key, id in (await self._call("HGETALL", keys.CHANNELS)).items()}
        try:
            # In a thread, so that the lease is renewed while a slow pipe keeps it waiting.
            while (frame := await asyncio.to_thread(next, frames, None)) is not None:
                match frame:
                    case ["format", int(version)]:
                        self._format = version
                    case ["channel", bytes(key), str(room_id)]:
                        key = keys_now.get(room_id, key)  # The room may have moved to another channel.
                        room = StagedRoom(self._store, key.decode(), token_hex(6))
                        self._rooms[room_id] = room
                        if room_id in keys_now:
                            self._still_stored.add(room)
                        await room.begin()
                    case _ if _is_shared(frame):
                        self._held.write(msgpack.packb(frame))
                    case _ if room:
                        await room.take(frame)
                    case _:
                        raise DamagedError
        except (ValueError, TypeError, AttributeError, UnwantedError):
            raise DamagedError from None

    async def publish(self, renew_lease: Callable[[], Awaitable[None]]) -> Totals:
        await renew_lease()
        # A room that has moved takes the place of one that its new channel had then.
        complete = [room for room in self._rooms.values() if room.complete]
        rooms = list({one.key: one for one in sorted(complete, key=self._still_stored.__contains__)}.values())
        connection = self._store.connection
        # Before the backup's consent is added: its plugins had already erased those people.
        forgotten = {
            platform: await plugin_data.forgotten_people(connection, platform)
            for platform in {room.platform for room in rooms}
        }
        for key, times in self._frames("consent"):
            await self._call("ZADD", key, "GT", *scored(times))
        for room in rooms:
            if self._format < FORMAT_VERSION:
                await migrate_room(connection, room.id)
            if replaced := await self._call("HGET", keys.CHANNELS, room.key):
                await self._call("HSET", keys.RESTORING, replaced, room.key)
                room.replaces = replaced.decode()
            await room.tighten()
            await room.honour_erasures()
            if people := forgotten[room.platform]:
                await plugin_data.leave_out(connection, people, room.id, room.replaces)
        await renew_lease()
        async with self._store.remover.dropping(UNNEEDED):
            await self._restore_shared_hashes()
        if rooms:
            await self._call("HSET", keys.CHANNELS, *flat({room.key: room.id for room in rooms}))
        await self._resume_jobs()
        for room_id in await self._call("HVALS", keys.CHANNELS):  # Their servers' rules may have changed.
            await self._store.directory.touch(room_id.decode())
        return Totals(len(rooms), sum([await self._settle(room) for room in rooms]))

    async def _restore_shared_hashes(self) -> None:
        connection, hashes = self._store.connection, defaultdict[str, dict[str, str]](dict)
        for key, fields in self._frames("hash"):
            hashes[key] |= {field.decode(): value.decode() for field, value in fields.items()}
        for key, restored in hashes.items():
            present = await read_fields(connection, key)
            are_rules = fnmatchcase(key, keys.server_rules("*", "*"))
            await change_fields(
                connection, key, present, merged_rules(restored, present, {}) if are_rules else restored
            )
            if self._format < FORMAT_VERSION:
                await migrate_shared(connection, key, self._store.clock.time())

    async def _resume_jobs(self) -> None:
        for (jobs,) in self._frames("chores"):
            for entry, due in jobs.items():
                job = Job.model_validate_json(entry)
                if room := self._rooms.get(job.room):
                    job = job.model_copy(update={"room": room.id})
                await self._store.jobs.plan(job, due=due)

    async def _settle(self, room: StagedRoom) -> int:
        """Catch up once more, since until now a running bot could not see this room."""
        store = self._store
        await room.tighten()
        await store.directory.touch(room.id, *filter(None, [room.replaces]))
        marks = await room.honour_erasures()
        if entry := await store.directory.by_id(room.id):
            words = room.erased_words
            await store.room_of(entry).alarms.erase(
                lambda alarm: (
                    bool(alarm.person.id)
                    and (marks.cover(alarm.person.id, alarm.started) or words.found_in(alarm.text))
                )
            )
            await store.retention.take_over(entry)
        return await room.chain.size()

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
        case ["chores", dict(jobs)]:
            return all(map(Job.model_validate_json, jobs))
    return False
