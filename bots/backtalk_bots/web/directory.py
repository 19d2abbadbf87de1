"""The list of channels: the largest first, searched, a page at a time."""

import asyncio
from math import ceil
from time import monotonic
from typing import NamedTuple

from backtalk.events import Channel
from backtalk.room import Room
from backtalk.store import Store
from backtalk_bots.web.search import Search, searchable

PAGE_SIZE = 25
RANKED_A_SECOND = 250
"""A ranking is kept a second for each so many channels, so its cost does not grow with their number."""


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

    async def page(self, search: Search, number: int) -> dict[str, object]:
        """The order may be a little old, but the names and counts are as they are now."""
        ranking = await self._ranked()
        found = [entry.key for entry in ranking if search.finds(entry.searchable)]
        pages = max(ceil(len(found) / PAGE_SIZE), 1)
        number = min(max(number, 1), pages)
        channels = []
        for key in found[(number - 1) * PAGE_SIZE : number * PAGE_SIZE]:
            room = await self._store.room(Channel(key=key))
            if room.id:
                channels.append(await summary(room))
        return {
            "channels": channels,
            "total": len(ranking),
            "found": len(found),
            "page": number,
            "pages": pages,
        }

    async def _ranked(self) -> list[Entry]:
        async with self._turn:
            if monotonic() >= self._good_until:
                entries = [
                    Entry(channel.key, searchable(f"{channel.key} {channel.name}"), size)
                    for channel, size in await self._store.directory.listings()
                ]
                self._ranking = sorted(entries, key=lambda entry: (-entry.messages, entry.key))
                self._good_until = monotonic() + len(entries) // RANKED_A_SECOND
        return self._ranking


async def summary(room: Room) -> dict[str, object]:
    channel, sources = room.channel, room.sources if room.other_sources else []
    return {
        "key": channel.key,
        "platform": channel.platform,
        "label": room.blocked.mask(channel.key),
        "name": name_of(room),
        "sources": [{"key": source.channel.key, "name": name_of(source)} for source in sources],
        **(await room.counts())._asdict(),
    }


def name_of(room: Room) -> str:
    return room.blocked.mask(room.channel.name or room.channel.id)
