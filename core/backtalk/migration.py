"""Bringing data of format 1 or 2 up to format 3, in a store or from a backup. Each step is safe to repeat."""

import json

from backtalk.chain.marks import FOREVER, THREAD
from backtalk.jobs import planning
from backtalk.privacy.staging import SWEEP
from backtalk.redis import keys
from backtalk.redis.connection import Connection
from backtalk.redis.format import FORMAT_VERSION, stored_format
from backtalk.redis.scanning import matching_keys, scan
from backtalk.text.wordlist import listed_form

XMPP_NOTES = keys.adapter_notes("xmpp")


async def migrate_store(connection: Connection, now: float) -> None:
    """The new number is written last, so a migration that is cut short is done again."""
    version = await stored_format(connection)
    if version == FORMAT_VERSION:
        return
    if version:
        if await connection.call("EXISTS", keys.RESTORING):  # Format 1 had no job to drop staged rooms.
            await connection.force(*planning([SWEEP], due=0))
        for room_id in await connection.call("HVALS", keys.CHANNELS):
            await migrate_room(connection, room_id.decode())
        for key in [*await matching_keys(connection, keys.server_rules("*", "*")), XMPP_NOTES]:
            await migrate_shared(connection, key, now)
    await connection.force("SET", keys.FORMAT, FORMAT_VERSION)


async def migrate_room(connection: Connection, room_id: str) -> None:
    """The marks of deleted threads move from a room's rules to its other marks."""
    room = keys.RoomKeys.of(room_id)
    async for fields in scan(connection, room.room, match="deleted-thread:*"):
        for field, deleted in fields.items():
            thread = field.decode().partition(":")[2]
            await connection.force(
                "HSET", room.erased, THREAD + thread, f"{FOREVER} {float(deleted) * 1000:.0f}"
            )
        await connection.call("HDEL", room.room, *fields)
    await _respell_blocked_words(connection, room.room)


async def migrate_shared(connection: Connection, key: str, now: float) -> None:
    """Migrate a server's rules, or an adapter's notes."""
    await (
        _note_xmpp_floors(connection, now) if key == XMPP_NOTES else _respell_blocked_words(connection, key)
    )


async def _respell_blocked_words(connection: Connection, key: str) -> None:
    """Format 1 kept some entries in a form that nobody could type to unblock them."""
    async for fields in scan(connection, key, match="block:*"):
        for field in fields:
            entry = field.decode().partition(":")[2]
            if (listed := listed_form(entry)) not in ("", entry):
                await connection.force("HSET", key, f"block:{listed}", "")
                await connection.call("HDEL", key, field)


async def _note_xmpp_floors(connection: Connection, now: float) -> None:
    """Format 1 gave XMPP messages other ids, so a backfill must stop where the present ids began.

    Format 2 noted when it first joined each room, and whether format 1 had been there.
    """
    stored = await connection.call("HGETALL", XMPP_NOTES)
    notes = {name.decode(): json.loads(value) for name, value in stored.items()}
    for room, scheme in notes.items():
        if "@" in room and " " not in room:
            time, had_other_ids = notes.get(f"{room} upgraded", (now, scheme))
            if had_other_ids:
                await connection.force("HSETNX", XMPP_NOTES, f"{room} floor", json.dumps(time))
