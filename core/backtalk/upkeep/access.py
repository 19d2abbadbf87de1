"""Reading the store in slices, and running this package's scripts."""

from collections.abc import AsyncIterator
from functools import cache
from pathlib import Path
from typing import Any

import msgpack

from backtalk.chain import scripts
from backtalk.chain.chain import Chain
from backtalk.store.connection import Connection, Script

SLICE = 1_000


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


async def run(chain: Chain, name: str, request: object, flags: str = "no-writes") -> Any:
    packed = msgpack.packb(request, use_bin_type=False)
    return await chain.connection.run(_script(name, flags), chain.keys, packed)


@cache
def _script(name: str, flags: str) -> Script:
    """One of our scripts, after the chain's own code for bags."""
    parts = (scripts.FOLDER / "bag_writes.lua", Path(__file__).parent / "lua" / f"{name}.lua")
    return Script("\n".join([scripts.script("bags", flags).source, *(p.read_text("utf-8") for p in parts)]))
