"""A small key-value store, for a plugin in one channel or for an adapter."""

import json
from collections.abc import Awaitable, Callable
from typing import Any

from backtalk.errors import BacktalkError
from backtalk.redis.connection import Connection

LARGEST_VALUE = 65_536


class Notes:
    """Values are anything that JSON can hold."""

    def __init__(
        self, connection: Connection, locate: Callable[[bool], Awaitable[str]], owner: str = ""
    ) -> None:
        """`locate` names the hash, and is told whether it is about to be written to."""
        self._connection = connection
        self._locate = locate
        self._prefix = f"{owner}\0"

    async def get(self, name: str, default: Any = None) -> Any:
        value = await self._connection.call("HGET", await self._locate(False), self._prefix + name)
        return default if value is None else json.loads(value)

    async def set(self, name: str, value: Any) -> None:
        encoded = json.dumps(value)
        if len(encoded) > LARGEST_VALUE:
            raise BacktalkError("That is too large to keep: the limit is 64 KB.")
        await self._connection.call("HSET", await self._locate(True), self._prefix + name, encoded)
        await self._connection.saved()

    async def delete(self, name: str) -> None:
        await self._connection.call("HDEL", await self._locate(False), self._prefix + name)
        await self._connection.saved()

    async def all(self) -> dict[str, Any]:
        fields = await self._connection.call("HGETALL", await self._locate(False))
        prefix = self._prefix.encode()
        return {
            name.removeprefix(prefix).decode(): json.loads(value)
            for name, value in fields.items()
            if name.startswith(prefix)
        }
