"""How far the bot has got in each room and in its direct messages, kept across restarts."""

import asyncio
from collections import defaultdict
from collections.abc import Sequence
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from typing import NamedTuple

from backtalk import BacktalkError, Channel, Host, retry
from backtalk.faults import contained

DIRECT = "direct"
IDS_KEPT = 5
"""The last message may be gone from the archive, if it was retracted or never stored."""
SAVE_SECONDS = 0.2
TICK = timedelta(milliseconds=1)


class Bookmark(NamedTuple):
    ids: list[str]
    """Those of the last messages that were heard."""
    time: datetime
    """By the bot's clock. Whatever was missed came later."""


class Bookmarks:
    def __init__(self, host: Host) -> None:
        self._host = host
        self.marks: dict[str, Bookmark] = {}
        self.following: set[str] = set()
        """The rooms that are being heard live."""
        self._moved = asyncio.Event()
        self._unsaved: set[str] = set()
        self._submitted: defaultdict[str, list[tuple[asyncio.Future[bool], Bookmark]]] = defaultdict(list)
        """For each place, its events since the last save, with the bookmark before each."""

    async def load(self) -> None:
        for name, value in (await self._host.notes.all()).items():
            if (place := name.removesuffix(" bookmark")) != name:
                self.marks.setdefault(place, Bookmark(value[0], datetime.fromisoformat(value[1])))

    def advance(
        self, place: str, ids: Sequence[str] = (), taken: Sequence[asyncio.Future[bool]] = ()
    ) -> None:
        """Note that a place has been heard up to now, and so has every other that is being followed."""
        now = datetime.now(UTC)
        before = self.marks.get(place, Bookmark([], now))
        self._submitted[place] += [(one, before) for one in taken]
        for one in (heard := {place, *self.following}):
            earlier = self.marks[one].ids if one in self.marks else []
            self.marks[one] = Bookmark([*earlier, *ids][-IDS_KEPT:] if one == place else earlier, now)
        self._unsaved |= heard
        self._moved.set()

    def date(self, place: str, stamp: datetime, back: datetime) -> datetime:
        """A missed message's time by the bot's clock, as live ones have it, so that their order holds.

        The server's stamp may be skewed or rounded. It is kept between the bot's leaving and coming `back`.
        """
        mark = self.marks.get(place, Bookmark([], stamp))
        return max(min(stamp, back), mark.time + TICK)

    async def keep(self) -> None:
        while await self._moved.wait():
            self._moved.clear()
            with contained("Saving a bookmark"):
                await retry(self._save)
            await asyncio.sleep(SAVE_SECONDS)

    async def close(self) -> None:
        with suppress(BacktalkError, TimeoutError):  # An older bookmark only has more read again.
            await asyncio.wait_for(self._save(), 1)

    async def _save(self) -> None:
        """A bookmark stops short of the first event that was not dealt with."""
        for place in list(self._unsaved):
            latest, submitted = self.marks[place], list(self._submitted[place])
            if submitted:
                await asyncio.wait([taken for taken, _ in submitted])
            await self._host.recovered(Channel(key=f"xmpp:{place}"))
            mark = next((before for taken, before in submitted if not taken.result()), latest)
            await self._host.notes.set(f"{place} bookmark", [mark.ids, mark.time.isoformat()])
            del self._submitted[place][: len(submitted)]
            if self.marks[place] is latest:
                self._unsaved.discard(place)
