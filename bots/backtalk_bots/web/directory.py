"""The list of channels: the largest first, searched, a page at a time."""

import asyncio
from math import ceil
from time import monotonic
from typing import NamedTuple

from backtalk.events import Channel
from backtalk.redis import keys
from backtalk.store.room import Room
from backtalk.store.store import Store
from backtalk.text.tokens import fold

PAGE_SIZE = 25
RANKED_A_SECOND = 250
"""A ranking is kept a second for each so many channels, so its cost does not grow with their number."""
AT_ONCE = 500


class Entry(NamedTuple):
    key: str
    searchable: str
    messages: int


class Directory:
    def __init__(self, store: Store) -> None:
        self._store = store
        self._ranking: list[Entry] = []
        self._good_until = 0.0
        self._turn = asyncio.Lock()

    async def page(self, search: str, number: int) -> dict[str, object]:
        """The order may be a little old, but the names and counts are as they are now."""
        ranking, wanted = await self._ranked(), fold(search.strip())
        found = [entry.key for entry in ranking if wanted in entry.searchable]
        pages = max(ceil(len(found) / PAGE_SIZE), 1)
        number = min(max(number, 1), pages)
        channels = []
        for key in found[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]:
            room = await self._store.room(Channel(key=key))
            await room.refresh()
            if room.id:
                channels.append(await summary(room))
        return {"channels": channels, "total": len(ranking), "page": number, "pages": pages}

    async def _ranked(self) -> list[Entry]:
        async with self._turn:
            if monotonic() >= self._good_until:
                rooms = list((await self._store.connection.call("HGETALL", keys.CHANNELS)).items())
                entries = []
                for start in range(0, len(rooms), AT_ONCE):
                    entries += await self._entries(rooms[start : start + AT_ONCE])
                self._ranking = sorted(entries, key=lambda entry: (-entry.messages, entry.key))
                self._good_until = monotonic() + len(entries) // RANKED_A_SECOND
        return self._ranking

    async def _entries(self, rooms: list[tuple[bytes, bytes]]) -> list[Entry]:
        call_all = self._store.connection.call_all
        places = [keys.RoomKeys.of(room_id.decode()) for _, room_id in rooms]
        described = await call_all([("HGET", place.room, "channel") for place in places])
        sizes = await call_all([("HLEN", place.messages) for place in places])
        return [
            Entry(key.decode(), fold(f"{key.decode()} {Channel.model_validate_json(channel).name}"), size)
            for (key, _), channel, size in zip(rooms, described, sizes, strict=True)
            if channel
        ]


async def summary(room: Room) -> dict[str, object]:
    channel = room.channel
    return {
        "key": channel.key,
        "platform": channel.platform,
        "label": room.blocked.mask(channel.key),
        "name": room.blocked.mask(channel.name or channel.id),
        "revision": room.revision,
        **(await room.counts())._asdict(),
    }
