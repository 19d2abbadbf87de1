"""Erased text stays in a server's append-only file until that is rewritten."""

import asyncio
from typing import Any

from redis.exceptions import ResponseError

from backtalk.errors import BacktalkError
from backtalk.redis.connection import Connection, NotAllowedError

FAILED = "The store could not rewrite its files, so erased text is still on its disk, which may be full."


async def rewrite_files(connection: Connection) -> None:
    """Have each server rewrite its append-only file, and wait until it has."""
    try:
        for server in connection.servers():
            await _rewrite(connection, server)
    except ResponseError:
        raise BacktalkError(FAILED) from None
    except NotAllowedError:
        raise NotAllowedError(
            "The store would not rewrite its files, so erased text is still "
            "on its disk: allow INFO and BGREWRITEAOF, or set BACKTALK_REDIS_SCRUB=false."
        ) from None


async def _rewrite(connection: Connection, server: dict[str, Any]) -> None:
    # A rewrite that is already under way may have begun before the erasure.
    if not (await _settled(connection, server))["aof_enabled"]:
        return
    try:
        await connection.call("BGREWRITEAOF", **server)
    except ResponseError as refusal:
        if "in progress" not in str(refusal):
            raise
    if (await _settled(connection, server))["aof_last_bgrewrite_status"] != "ok":
        raise BacktalkError(FAILED)


async def _settled(connection: Connection, server: dict[str, Any]) -> dict[str, Any]:
    while True:
        info: dict[str, Any] = await connection.call("INFO", "persistence", **server)
        if not info["aof_rewrite_in_progress"] and not info["aof_rewrite_scheduled"]:
            return info
        await asyncio.sleep(0.02)
