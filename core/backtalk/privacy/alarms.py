"""Timers as they are stored. They hold people's words, so erasures reach them.

An alarm lies among its channel's plugin data, and so goes with the channel. A job says when it is due.
"""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Any

from backtalk.events import Frozen, User
from backtalk.jobs import Job
from backtalk.pacing import paced
from backtalk.privacy.removal import REQUESTED, Reason, Remover
from backtalk.privacy.selection import Selection
from backtalk.rules.entry import RoomEntry

OWNER = "backtalk.timers"


class Alarm(Frozen):
    """A timer that has been started: when it is due, who started it, and its data."""

    plugin: str
    timer: str
    key: str
    due: datetime
    every: timedelta | None = None
    person: User = User(id="")
    thread: str = ""
    data: Any = None
    failures: int = 0
    """How often in a row its post could not be sent."""
    started: float = 0
    """When it was set. Format 2 did not store that."""

    @property
    def text(self) -> str:
        """The strings in its data, one to a line."""
        return "\n".join(_strings(self.data))

    def is_in(self, selection: Selection) -> bool:
        """Whether a selection matches it. One that belongs to nobody never does."""
        author = self.person.id
        return bool(author) and selection.takes(author, self.thread, self.started, self.text)


class TimerJob(Job):
    platform: str
    alarm: str
    """Its name among the channel's alarms, which says nothing of it or its person."""


@dataclass
class Alarms:
    """One room's alarms, by name."""

    entry: RoomEntry
    remover: Remover

    async def get(self, name: str) -> Alarm | None:
        stored = await self.entry.notes(OWNER).get(name)
        return Alarm.model_validate(stored) if stored else None

    async def where(self, holds: Callable[[Alarm], bool] = lambda _: True) -> dict[str, Alarm]:
        stored = (await self.entry.notes(OWNER).all()).items()
        return {name: alarm async for name, one in paced(stored) if holds(alarm := Alarm.model_validate(one))}

    async def save(self, name: str, alarm: Alarm, due: datetime | None = None) -> None:
        await self.entry.notes(OWNER).set(name, alarm.model_dump(mode="json", exclude_defaults=True))
        await self.remover.jobs.postpone(self._job(name), (due or alarm.due).timestamp())

    async def discard(self, name: str, reason: Reason) -> None:
        async with self.remover.dropping(reason):
            await self.entry.notes(OWNER).delete(name)
            await self.remover.jobs.finish(self._job(name))

    async def erase(self, holds: Callable[[Alarm], bool]) -> None:
        for name in await self.where(holds):
            await self.discard(name, REQUESTED)

    def _job(self, name: str) -> TimerJob:
        return TimerJob(kind="timer", room=self.entry.id, platform=self.entry.channel.platform, alarm=name)


def _strings(value: object) -> Iterator[str]:
    if isinstance(value, str):
        yield value
    elif isinstance(value, dict | list):
        for item in value.values() if isinstance(value, dict) else value:
            yield from _strings(item)
