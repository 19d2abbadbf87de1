"""Marks, which keep an erased message or thread from being learned again. `marks.lua` applies them."""

from collections.abc import AsyncIterator
from typing import NamedTuple, Self

from backtalk.redis.connection import Connection
from backtalk.redis.scanning import scan

FOREVER = 1e18
"""The mark of a deleted message: later than any version of it."""
THREAD = "\0"
"""The prefix of a thread's id among the marks. No message's id holds it."""


class Mark(NamedTuple):
    until: float
    """No version from before this time, in milliseconds, may be learned."""
    made: float = 0
    """In milliseconds. Formats 1 and 2 did not store it."""

    @classmethod
    def unpack(cls, stored: bytes) -> Self:
        return cls(*map(float, stored.split()))


async def marks_in(connection: Connection, key: str) -> AsyncIterator[dict[str, Mark]]:
    async for found in scan(connection, key):
        yield {id.decode(): Mark.unpack(stored) for id, stored in found.items()}
