"""Keeping a restore from bringing back what plugins knew about people who have asked to be forgotten."""

import json
import re
from collections.abc import Container, Iterator

from backtalk.privacy.consent import digest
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
            name = field.decode().partition("\0")[2]
            if not any(digest(id) in people for id in _possible_ids([name, json.loads(value)])):
                continue
            if present := replaced and await connection.call("HGET", keys.plugin_data(replaced), field):
                await connection.call("HSET", restored, field, present)
            else:
                await connection.call("HDEL", restored, field)


def _possible_ids(value: object) -> Iterator[str]:
    match value:
        case dict() | list():
            for item in [*value, *value.values()] if isinstance(value, dict) else value:
                yield from _possible_ids(item)
        case str() | int():
            text = str(value).encode(errors="replace").decode()
            yield from {text, re.split("[:/ ]", text, maxsplit=1)[-1]}  # As in `motto:ID`.
