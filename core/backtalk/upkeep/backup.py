"""Copying the store while it is in use.

A backup holds messages and no indexes, so whatever it catches makes a sound chain. What takes messages
away (jobs, marks and consent) is read after them, so a restore finishes an erasure that was under way.
"""

from collections.abc import AsyncIterator
from typing import BinaryIO, NamedTuple

from backtalk.chain.chain import Chain
from backtalk.chain.indexes import NUMBER
from backtalk.redis import keys
from backtalk.redis.scanning import SLICE, matching_keys, scan
from backtalk.store import Store
from backtalk.upkeep import backup_file, scripts
from backtalk.upkeep.backup_file import Frame
from backtalk.upkeep.expected import counter, stretches

SHARED_HASHES = (keys.server_rules("*", "*"), keys.adapter_notes("*"))


class Totals(NamedTuple):
    channels: int
    messages: int


async def back_up(store: Store, file: BinaryIO) -> Totals:
    sizes: dict[bytes, int] = {}
    with backup_file.writing(file) as write:
        async for frame in _everything(store):
            write(frame)
            match frame:
                case ["channel", key, _]:
                    sizes[key] = 0
                case ["messages", records]:
                    sizes[key] += len(records)
    return Totals(len(sizes), sum(sizes.values()))


async def _everything(store: Store) -> AsyncIterator[Frame]:
    connection = store.connection
    for key, room_id in sorted((await connection.call("HGETALL", keys.CHANNELS)).items()):
        async for frame in _channel(store, key, room_id.decode()):
            yield frame
    async for jobs in store.jobs.of_room(""):
        yield ["chores", jobs]
    for pattern in SHARED_HASHES:
        for name in await matching_keys(connection, pattern):
            async for fields in scan(connection, name):
                yield ["hash", name, fields]
    for name in await matching_keys(connection, keys.consent("*")):
        async for times in scan(connection, name, "ZSCAN"):
            yield ["consent", name, times]


async def _channel(store: Store, key: bytes, room_id: str) -> AsyncIterator[Frame]:
    connection = store.connection
    chain = Chain(connection, room_id)
    copied = {
        "replies": (keys.replies(room_id), "ZSCAN"),
        "former": (chain.keys.former, "ZSCAN"),
        "names": (chain.keys.names, "HSCAN"),
        "erased": (chain.keys.erased, "HSCAN"),
        "plugins": (keys.plugin_data(room_id), "HSCAN"),
    }
    while True:
        began = store.clock.time()
        horizon, wiped = await counter(chain)
        yield ["channel", key, room_id]
        async for records in _records(chain, horizon):
            if records:
                yield ["messages", records]
        async for jobs in store.jobs.of_room(room_id):
            yield ["chores", jobs]
        for kind, (name, command) in copied.items():
            async for fields in scan(connection, name, command):
                yield [kind, fields]
        fields = await connection.call("HGETALL", chain.keys.room)
        if not fields:  # It was purged meanwhile.
            return
        if fields.get(b"wiped") == wiped:
            yield ["room", fields, began]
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
