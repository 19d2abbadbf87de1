"""One value that goes by itself."""

from dataclasses import dataclass

from backtalk.redis.connection import Connection


@dataclass
class Expiring:
    connection: Connection
    key: str

    async def put(self, value: str, seconds: int) -> None:
        await self.connection.force("SET", self.key, value, "EX", seconds)

    async def get(self) -> bytes | None:
        return await self.connection.call("GET", self.key)  # type: ignore[no-any-return]

    async def drop(self) -> bool:
        """Of several callers at once, only one is told that it was there."""
        return bool(await self.connection.call("DEL", self.key))
