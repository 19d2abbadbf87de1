"""Timers: functions that run later, once or again and again, whichever process is there by then."""

from collections.abc import Mapping
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from secrets import token_hex
from typing import Any

from backtalk.commands.context import NOBODY, Context
from backtalk.errors import BacktalkError
from backtalk.events import Event, User
from backtalk.grammar.command import DeclarationError, Handler, parameters_after_context
from backtalk.privacy.alarms import Alarm as Alarm
from backtalk.privacy.consent import digest
from backtalk.privacy.removal import UNNEEDED

MOST_IN_CHANNEL = 1_000
MOST_FOR_PERSON = 50
SHORTEST_PERIOD = timedelta(seconds=1)


class Due(Event):
    """The event in a timer's context."""

    author: User


@dataclass(eq=False)
class Timer:
    handler: Handler

    def __post_init__(self) -> None:
        self.name = self.handler.__name__
        self.takes_data = bool(parameters := parameters_after_context(self.handler))
        if len(parameters) > 1:
            raise DeclarationError(self.handler, "a timer takes a Context and at most one more parameter")

    async def start(
        self,
        ctx: Context,
        when: timedelta | datetime | None = None,
        *,
        every: timedelta | None = None,
        data: Any = None,
        key: str = "",
        shared: bool = False,
    ) -> str:
        """Have it run in this channel after a while or at a time, and then `every` so often. Return its key.

        It replaces one with the same `key`. Erasures take it as they would a message, unless it is `shared`.
        """
        first = every if when is None else when
        if first is None or (every is not None and every < SHORTEST_PERIOD):
            raise ValueError("A timer needs a time, or a period of a second or more.")
        alarm = Alarm(
            plugin=self._plugin(ctx),
            timer=self.name,
            key=key or token_hex(4),
            due=ctx.now + first if isinstance(first, timedelta) else first.astimezone(UTC),
            every=every,
            person=NOBODY if shared else ctx.author,
            thread=ctx.channel.thread,
            data=data,
            started=ctx.time.timestamp(),
        )
        if not await self.is_set(ctx, alarm.key):
            _check_room(await ctx.room.alarms.where(), alarm.person)
        await ctx.room.alarms.save(self._alarm_name(ctx, alarm.key), alarm)
        return alarm.key

    async def is_set(self, ctx: Context, key: str) -> bool:
        return await ctx.room.alarms.get(self._alarm_name(ctx, key)) is not None

    async def cancel(self, ctx: Context, key: str) -> bool:
        """Say whether there was one with this key here."""
        if was_set := await self.is_set(ctx, key):
            await ctx.room.alarms.discard(self._alarm_name(ctx, key), UNNEEDED)
        return was_set

    async def pending(self, ctx: Context) -> list[Alarm]:
        """Those that are set in this channel, the soonest first."""
        mine = (self._plugin(ctx), self.name)
        found = await ctx.room.alarms.where(lambda alarm: (alarm.plugin, alarm.timer) == mine)
        return sorted(found.values(), key=lambda alarm: alarm.due)

    def _plugin(self, ctx: Context) -> str:
        if self not in ctx.runtime.owners:
            raise DeclarationError(self.handler, "a timer must be one of its plugin's public names")
        return ctx.runtime.owners[self]

    def _alarm_name(self, ctx: Context, key: str) -> str:
        return digest(f"{self._plugin(ctx)} {self.name} {key}").hex()


def timer(handler: Handler) -> Timer:
    """Make an async function one that can be started for later. What it returns is posted."""
    return Timer(handler)


def _check_room(others: Mapping[str, Alarm], person: User) -> None:
    if len(others) >= MOST_IN_CHANNEL:
        raise BacktalkError(f"This channel already has {MOST_IN_CHANNEL:,} timers, which is the limit.")
    if person.id and sum(one.person.id == person.id for one in others.values()) >= MOST_FOR_PERSON:
        raise BacktalkError(f"You already have {MOST_FOR_PERSON} timers here, which is the limit.")
