"""Bringing a backup back. Channels are built out of sight, and appear once the file has proved whole."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from fnmatch import fnmatchcase
from secrets import token_hex
from tempfile import TemporaryFile
from typing import IO, BinaryIO

import msgpack

from backtalk.chain.writing import StaleError, UnwantedError
from backtalk.errors import BacktalkError, StoreFullError
from backtalk.jobs import Job
from backtalk.privacy.drafts import CalledOffError
from backtalk.redis import keys
from backtalk.redis.scanning import matching_keys
from backtalk.store import Store
from backtalk.upkeep import backup_file, plugin_data
from backtalk.upkeep.backup import SHARED_HASHES, Totals
from backtalk.upkeep.backup_file import DamagedError, Frame
from backtalk.upkeep.draft import Draft, flat


async def restore(store: Store, file: BinaryIO, *, replace: bool = False) -> Totals:
    """With `replace`, what the backup holds takes the place of its namesakes. Other channels stay."""
    frames = backup_file.read(file)
    if not replace and await _holds_data(store):
        raise BacktalkError(
            f"There is already data in {store.name}. Add --replace to overwrite the channels that the "
            "backup holds; opt-outs and deletions are kept."
        )
    try:
        async with store.drafts.lease() as renew:
            with TemporaryFile() as held:
                restoration = _Restoration(store, held)
                await restoration.load(frames)
                totals = await restoration.publish(renew)
    except StoreFullError:
        raise BacktalkError("The backup does not fit in the store's memory: raise its limit.") from None
    except StaleError:
        raise CalledOffError from None
    await store.connection.saved()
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
        self._drafts: dict[str, Draft] = {}
        """By the id that the room had."""

    async def load(self, frames: Iterator[Frame]) -> None:
        draft = None
        try:
            # In a thread, so that the lease is renewed while a slow pipe keeps it waiting.
            while (frame := await asyncio.to_thread(next, frames, None)) is not None:
                match frame:
                    case ["channel", bytes(key), str(room_id)]:
                        draft = self._drafts[room_id] = Draft(self._store, key.decode(), token_hex(6))
                        await draft.begin()
                    case _ if _is_shared(frame):
                        self._held.write(msgpack.packb(frame))
                    case _ if draft:
                        await draft.take(frame)
                    case _:
                        raise DamagedError
        except (ValueError, TypeError, AttributeError, UnwantedError):
            raise DamagedError from None

    async def publish(self, renew_lease: Callable[[], Awaitable[None]]) -> Totals:
        await renew_lease()
        drafts = [draft for draft in self._drafts.values() if draft.complete]
        connection = self._store.connection
        # Before the backup's consent is added: its plugins had already erased those people.
        forgotten = {
            platform: await plugin_data.forgotten_people(connection, platform)
            for platform in {draft.platform for draft in drafts}
        }
        for key, times in self._frames("consent"):
            await self._call(
                "ZADD", key, "GT", *(x for person, time in times.items() for x in (time, person))
            )
        for draft in drafts:
            if replaced := await self._call("HGET", keys.CHANNELS, draft.key):
                await self._call("HSET", keys.RESTORING, replaced, draft.key)
                draft.replaces = replaced.decode()
            await draft.honour_erasures()
            if people := forgotten[draft.platform]:
                await plugin_data.leave_out(connection, people, draft.id, draft.replaces)
        await renew_lease()
        for key, _ in self._frames("hash"):
            await self._call("UNLINK", key)
        for key, fields in self._frames("hash"):
            await self._call("HSET", key, *flat(fields))
        if drafts:
            await self._call("HSET", keys.CHANNELS, *flat({draft.key: draft.id for draft in drafts}))
        await self._resume_jobs()
        return Totals(len(drafts), sum([await self._settle(draft) for draft in drafts]))

    async def _resume_jobs(self) -> None:
        for (jobs,) in self._frames("chores"):
            for entry, due in jobs.items():
                job = Job.model_validate_json(entry)
                if draft := self._drafts.get(job.room):
                    job = job.model_copy(update={"room": draft.id})
                await self._store.jobs.plan(job, due=due)
        await self._store.scrubber.routinely()
        for room_id in await self._call("HVALS", keys.CHANNELS):  # Their servers' lists may have changed.
            await self._store.directory.touch(room_id.decode())

    async def _settle(self, draft: Draft) -> int:
        if draft.replaces:
            await self._store.directory.touch(draft.replaces)
        await draft.honour_erasures()  # Again, since until now a running bot could not see this room.
        if book := await self._store.directory.by_id(draft.id):
            await self._store.retention.roll_off(book)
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
        case ["chores", dict(jobs)]:
            return all(map(Job.model_validate_json, jobs))
    return False
