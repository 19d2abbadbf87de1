"""Copying the store while it is in use.

A backup holds messages and no indexes, so whatever it catches makes a sound chain. What takes messages
away (chores, marks and consent) is read after them, so a restore finishes an erasure that was under way.
"""

from collections.abc import AsyncIterator
from typing import BinaryIO, NamedTuple

from backtalk.chain.chain import Chain
from backtalk.chain.indexes import NUMBER
from backtalk.redis import keys
from backtalk.redis.connection import Connection
from backtalk.redis.scanning import SLICE, matching_keys, scan
from backtalk.store.agenda import Chore
from backtalk.store.store import Store
from backtalk.upkeep import backup_file, scripts
from backtalk.upkeep.backup_file import Frame
from backtalk.upkeep.survey import counter, stretches

SHARED_HASHES = (keys.server_lists("*", "*"), keys.adapter_notes("*"))


class Totals(NamedTuple):
    channels: int
    messages: int


async def back_up(store: Store, file: BinaryIO) -> Totals:
    sizes: dict[bytes, int] = {}
    with backup_file.writing(file) as write:
        async for frame in _everything(store.connection):
            write(frame)
            match frame:
                case ["channel", key, _]:
                    sizes[key] = 0
                case ["messages", records]:
                    sizes[key] += len(records)
    return Totals(len(sizes), sum(sizes.values()))


async def _everything(connection: Connection) -> AsyncIterator[Frame]:
    for key, room_id in sorted((await connection.call("HGETALL", keys.CHANNELS)).items()):
        async for frame in _channel(connection, key, room_id.decode()):
            yield frame
    async for frame in _chores(connection, ""):
        yield frame
    for pattern in SHARED_HASHES:
        for name in await matching_keys(connection, pattern):
            async for fields in scan(connection, name):
                yield ["hash", name, fields]
    for name in await matching_keys(connection, keys.consent("*")):
        async for times in scan(connection, name, "ZSCAN"):
            yield ["consent", name, times]


async def _channel(connection: Connection, key: bytes, room_id: str) -> AsyncIterator[Frame]:
    chain = Chain(connection, room_id)
    hashes = {"names": chain.keys.names, "erased": chain.keys.erased, "plugins": keys.plugin_data(room_id)}
    while True:
        horizon, wiped = await counter(chain)
        yield ["channel", key, room_id]
        async for records in _records(chain, horizon):
            if records:
                yield ["messages", records]
        async for frame in _chores(connection, room_id):
            yield frame
        for kind, name in hashes.items():
            async for fields in scan(connection, name):
                yield [kind, fields]
        fields = await connection.call("HGETALL", chain.keys.room)
        if not fields:  # It was purged meanwhile.
            return
        if fields.get(b"wiped") == wiped:
            yield ["room", fields]
            return


async def _records(chain: Chain, horizon: int) -> AsyncIterator[list[bytes]]:
    """The messages below the horizon, and then the newer ones, since an edit moves a message to the end."""
    for stretch in await stretches(chain):
        if numbers := [NUMBER.pack(number) for number in stretch if number < horizon]:
            yield list(filter(None, await chain.connection.call("HMGET", chain.keys.messages, *numbers)))
    while True:
        next_number, records = await chain.run(scripts.TAIL, [horizon, SLICE])
        yield list(filter(None, records))
        horizon += SLICE
        if next_number <= horizon:
            return


async def _chores(connection: Connection, room_id: str) -> AsyncIterator[Frame]:
    async for found in scan(connection, keys.CHORES, "ZSCAN", f"*{room_id}*"):
        chores = {
            entry: due for entry, due in found.items() if Chore.model_validate_json(entry).room == room_id
        }
        if chores:
            yield ["chores", chores]
