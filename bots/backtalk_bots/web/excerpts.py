"""A watched person's latest messages, read and indexed once and not for every sentence."""

import asyncio
from collections.abc import Sequence
from typing import NamedTuple

from backtalk.chain import contents
from backtalk.chain.excerpt import Excerpt
from backtalk.room import Room

KEPT_SECONDS = 30
"""So erased text leaves this process's memory even if nobody asks again."""
MOST_KEPT = 8


class Kept(NamedTuple):
    wiped: float
    numbers: Sequence[int]
    excerpt: Excerpt


class Excerpts:
    def __init__(self) -> None:
        self._kept: dict[tuple[str, str], Kept] = {}

    async def by_author(self, room: Room, author: str) -> Excerpt:
        """Always the same as `contents.by_author`: until a wipe, a message never changes under its number."""
        chain, wiped = room.chain, room.wiped
        numbers = await contents.latest_by(chain, author)
        key = (room.id, author)
        kept = self._kept.get(key)
        if kept is None or (kept.wiped, kept.numbers) != (wiped, numbers):
            kept = Kept(wiped, numbers, await contents.excerpt(chain, numbers))
            self._keep(key, kept)
        return kept.excerpt

    def _keep(self, key: tuple[str, str], kept: Kept) -> None:
        if key in self._kept:
            self._kept[key] = kept
        elif len(self._kept) < MOST_KEPT:
            self._kept[key] = kept
            asyncio.get_running_loop().call_later(KEPT_SECONDS, self._kept.pop, key)
