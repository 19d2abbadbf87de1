"""What people have asked of the bot across a platform, and where it has heard them.

A learner notes the room first and reads consent second. An erasure writes consent first and reads the
rooms second. So however they interleave, one of them sees the other.
"""

from collections import defaultdict
from collections.abc import AsyncIterator, Sequence
from hashlib import blake2b
from math import inf

from backtalk.pacing import paced
from backtalk.redis import keys
from backtalk.redis.connection import Connection
from backtalk.redis.scanning import SLICE, scan

OPTED_OUT = inf
DIGEST_SIZE = 8
ANYONE = bytes(DIGEST_SIZE)
"""In place of a digest, for a room that hears too many people to list."""


def digest(user_id: str) -> bytes:
    """What stands for a person in the records that outlive their messages."""
    return blake2b(user_id.encode(), digest_size=DIGEST_SIZE).digest()


class Consent:
    def __init__(self, connection: Connection, platform: str) -> None:
        self._connection = connection
        self._consent = keys.consent(platform)
        self._whereabouts = keys.whereabouts(platform)

    async def admit(self, user_ids: Sequence[str], room_id: str, *, anyone: bool = False) -> list[float]:
        """Note that a room hears these people, and return for each the time up to which they are barred."""
        people, room = list(map(digest, user_ids)), room_id.encode()
        heard = [ANYONE] if anyone else people
        noted = ("ZADD", self._whereabouts, *(part for one in heard for part in (0, one + room)))
        _, times = await self._connection.call_all([noted, ("ZMSCORE", self._consent, *people)])
        return _times(times)

    async def withdraw(self, user_id: str, until: float) -> None:
        """Bar what a person said up to a time, or for good with `OPTED_OUT`."""
        await self._connection.force("ZADD", self._consent, "GT", until, digest(user_id))

    async def restore(self, user_id: str, now: float) -> None:
        """End an opt-out. What was said before and during it stays out."""
        await self._connection.force("ZADD", self._consent, now, digest(user_id))

    async def barred_until(self, user_ids: Sequence[str]) -> list[float]:
        return _times(await self._connection.call("ZMSCORE", self._consent, *map(digest, user_ids)))

    async def has_opted_out(self, user_id: str) -> bool:
        return bool(await self._connection.call("ZSCORE", self._consent, digest(user_id)) == OPTED_OUT)

    async def rooms(self, user_id: str) -> list[str]:
        """The ids of the rooms that may have heard a person."""
        starts = [b"[" + digest(user_id), b"[" + ANYONE]
        spans = [("ZRANGE", self._whereabouts, start, start + b"\xff", "BYLEX") for start in starts]
        own, feeds = await self._connection.call_all(spans)
        return list(dict.fromkeys(entry[DIGEST_SIZE:].decode() for entry in own + feeds))

    async def listed(self) -> AsyncIterator[tuple[str, set[bytes]]]:
        """The id of each room, with the digests of the people whom it has heard."""
        packed: dict[bytes, bytearray] = defaultdict(bytearray)  # A platform may have millions.
        async for entries in scan(self._connection, self._whereabouts, "ZSCAN"):
            for entry in entries:
                packed[entry[DIGEST_SIZE:]] += entry[:DIGEST_SIZE]
        for room, people in packed.items():
            starts = range(0, len(people), DIGEST_SIZE)
            yield room.decode(), {bytes(people[at : at + DIGEST_SIZE]) async for at in paced(starts)}

    async def enlist(self, people: Sequence[bytes], room_id: str) -> None:
        entries = (part for person in people for part in (0, person + room_id.encode()))
        await self._connection.force("ZADD", self._whereabouts, *entries)

    async def unlist(self, people: Sequence[bytes], room_id: str) -> None:
        for start in range(0, len(people), SLICE):
            entries = (person + room_id.encode() for person in people[start : start + SLICE])
            await self._connection.call("ZREM", self._whereabouts, *entries)

    async def drop_room(self, room_id: str) -> None:
        async for found in scan(self._connection, self._whereabouts, "ZSCAN", f"*{room_id}"):
            await self._connection.call("ZREM", self._whereabouts, *found)


def _times(scores: Sequence[bytes | float | None]) -> list[float]:
    return [-inf if score is None else float(score) for score in scores]
