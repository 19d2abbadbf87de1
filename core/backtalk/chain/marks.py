"""Marks, which keep an erased message or thread from being learned again. `marks.lua` applies them."""

from collections.abc import AsyncIterator
from typing import NamedTuple, Self

from backtalk.redis.connection import Connection
from backtalk.redis.scanning import scan

FOREVER = 2e18
"""The mark of a deleted message: later than any version of it."""
UNTIL_WIPE = 1e18
"""The same for one that the bot was asked to erase. It is the only mark that a wipe lifts."""
THREAD = "\0"
"""The prefix of a thread's id among the marks. No message's id holds it."""


class Mark(NamedTuple):
    until: float
    """No version from before this time, in milliseconds, may be learned."""
    made: float = 0
    """In milliseconds. Formats 1 and 2 did not store it."""
    edited: float = 0
    """With `UNTIL_WIPE`, the mark of the message's last edit, which holds through a wipe."""

    def in_force(self, lifted: float) -> float:
        """Its `until`, after a wipe that lifted the marks made up to a time."""
        return self.edited if self.until == UNTIL_WIPE and self.made <= lifted else self.until

    @classmethod
    def unpack(cls, stored: bytes) -> Self:
        return cls(*map(float, stored.split()))


async def marks_in(connection: Connection, key: str) -> AsyncIterator[dict[str, Mark]]:
    async for found in scan(connection, key):
        yield {id.decode(): Mark.unpack(stored) for id, stored in found.items()}
