"""Reading the store in slices, so that no call holds the server for long."""

from collections.abc import AsyncIterator
from typing import Any

from backtalk.redis.connection import Connection

SLICE = 2_000


async def scan(
    connection: Connection, key: str, command: str = "HSCAN", match: str = "*"
) -> AsyncIterator[dict[bytes, Any]]:
    """A hash or a sorted set. Whatever is in it throughout comes at least once."""
    cursor = None
    while cursor != 0:
        cursor, found = await connection.call(command, key, cursor or 0, "MATCH", match, "COUNT", SLICE)
        if found:
            yield dict(found)


async def matching_keys(connection: Connection, pattern: str) -> list[str]:
    found: set[bytes] = set()
    for server in connection.servers():
        cursor = None
        while cursor != 0:
            cursor, some = await connection.call(
                "SCAN", cursor or 0, "MATCH", pattern, "COUNT", SLICE, **server
            )
            cursor = next(iter(cursor.values())) if server else cursor  # A cluster gives one for each node.
            found.update(some)
    return sorted(key.decode() for key in found)
