"""Finding people in plugins' data with no plugin at hand, so that a restore brings no forgotten one back."""

import json
from collections.abc import Container

from backtalk.privacy.consent import digest
from backtalk.privacy.personal import parts_about
from backtalk.redis import keys
from backtalk.redis.connection import Connection
from backtalk.redis.scanning import scan


async def forgotten_people(connection: Connection, platform: str) -> set[bytes]:
    """The digests of those who have asked to be forgotten, or have opted out."""
    return {person async for found in scan(connection, keys.consent(platform), "ZSCAN") for person in found}


async def leave_out(connection: Connection, people: Container[bytes], room_id: str, replaced: str) -> None:
    """Give each entry that names one of these people its value in the replaced room, or else drop it.

    Only a plugin knows how to erase a person from its data, and in the replaced room it has done so.
    """
    restored = keys.plugin_data(room_id)
    async for entries in scan(connection, restored):
        for field, value in entries.items():
            if not _names_any(field, value, people):
                continue
            if present := replaced and await connection.call("HGET", keys.plugin_data(replaced), field):
                await connection.call("HSET", restored, field, present)
            else:
                await connection.call("HDEL", restored, field)


def _names_any(field: bytes, value: bytes, people: Container[bytes]) -> bool:
    name = field.decode().partition("\0")[2]
    return bool(list(parts_about(lambda id: digest(id) in people, {name: json.loads(value)})))
