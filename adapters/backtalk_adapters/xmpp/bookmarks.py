"""How far the bot has got in each room and in its direct messages, kept across restarts.

A stored bookmark never passes an event that the engine has yet to deal with, so a restart reads that again.
"""

import asyncio
from collections import defaultdict
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any, NamedTuple

from backtalk import Channel, Event, Host, Message
from backtalk.retrying import pauses
from backtalk_adapters.xmpp.memory import Scribe

DIRECT = "direct"
IDS_KEPT = 5
"""The last message may be gone from the archive, if it was retracted or never stored."""
RETRY_SECONDS = (0.5, 300)
"""The first and the longest pause before work that failed is tried again."""
TICK = timedelta(milliseconds=1)


class Bookmark(NamedTuple):
    ids: list[str]
    """Those of the last messages that were heard."""
    time: datetime
    """By the bot's clock. Whatever was missed came later."""


@dataclass
class Setback:
    """The events of one place that the engine did not deal with."""

    before: Bookmark
    retrying: asyncio.Task[None]
    events: list[Event] = field(default_factory=list)


class Bookmarks:
    def __init__(self, host: Host, scribe: Scribe) -> None:
        self._host = host
        self._scribe = scribe
        self.marks: dict[str, Bookmark] = {}
        self.following: set[str] = set()
        """The places that are being heard live, and where nothing was missed."""
        self._queued: defaultdict[str, dict[asyncio.Future[bool], Bookmark]] = defaultdict(dict)
        """For each place, the events that await their turn, with the bookmark before each."""
        self._setbacks: dict[str, Setback] = {}

    def load(self, notes: Mapping[str, Any]) -> None:
        for name, value in notes.items():
            if (place := name.removesuffix(" bookmark")) != name:
                self.marks[place] = Bookmark(value[0], datetime.fromisoformat(value[1]))

    def submit(self, place: str, events: Sequence[Event]) -> None:
        """Hand events to the engine, and again if their turn fails. Call it before `advance` passes them."""
        for event in events:
            turn = self._host.submit(event)
            self._queued[place][turn] = self.marks.get(place) or Bookmark([], datetime.now(UTC))
            # What the engine refuses at once, it has shed, and it reads that again by itself.
            turn.add_done_callback(partial(self._after_turn, place, None if turn.done() else event))

    def advance(self, place: str, ids: Sequence[str]) -> None:
        """Note that a place has been heard up to now, and so has every other that is being followed."""
        now = datetime.now(UTC)
        for one in {place, *self.following}:
            earlier = self.marks[one].ids if one in self.marks else []
            self.marks[one] = Bookmark([*earlier, *ids][-IDS_KEPT:] if one == place else earlier, now)
            self._save(one)

    def date(self, place: str, stamp: datetime, back: datetime) -> datetime:
        """A missed message's time by the bot's clock, as live ones have it, so that their order holds.

        The server's stamp may be skewed or rounded. It is kept between the bot's leaving and coming `back`.
        """
        mark = self.marks.get(place, Bookmark([], stamp))
        return max(min(stamp, back), mark.time + TICK)

    def close(self) -> None:
        for setback in self._setbacks.values():
            setback.retrying.cancel()

    def _after_turn(self, place: str, event: Event | None, turn: asyncio.Future[bool]) -> None:
        before = self._queued[place].pop(turn)
        if not turn.result():
            if place not in self._setbacks:
                self._setbacks[place] = Setback(before, asyncio.create_task(self._retry(place)))
            setback = self._setbacks[place]
            setback.before = _earliest(setback.before, before)
            if event:
                setback.events.append(_as_replayed(event))
        self._save(place)

    async def _retry(self, place: str) -> None:
        failed = self._setbacks[place].events
        for pause in pauses(*RETRY_SECONDS):
            await asyncio.sleep(pause)
            if await self._host.deliver(tried := list(failed)):
                del failed[: len(tried)]
            await self._host.recovered(Channel(key=f"xmpp:{place}"))
            if not failed:
                break
        del self._setbacks[place]
        self._save(place)

    def _save(self, place: str) -> None:
        """Store the bookmark before a place's first event that has not been dealt with."""
        if place in self.marks:
            stuck = [self._setbacks[place].before] if place in self._setbacks else []
            mark = _earliest(*stuck, next(iter(self._queued[place].values()), self.marks[place]))
            self._scribe.write(f"{place} bookmark", [mark.ids, mark.time.isoformat()])


def _earliest(*marks: Bookmark) -> Bookmark:
    return min(marks, key=lambda mark: mark.time)


def _as_replayed(event: Event) -> Event:
    """A message that comes a second time gets no second answer."""
    return event.model_copy(update={"replayed": True}) if isinstance(event, Message) else event
