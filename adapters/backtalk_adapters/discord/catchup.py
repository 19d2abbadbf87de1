"""Reading what happened while the bot was not listening: new messages, edits and deletions."""

import asyncio
import logging
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime, timedelta
from functools import partial

import discord
from discord.utils import snowflake_time, time_snowflake

from backtalk.adapter import Host
from backtalk.errors import BacktalkError
from backtalk.events import Channel, Deleted, Edited, Event, Message, ThreadDeleted
from backtalk.retrying import retry
from backtalk_adapters.discord import places
from backtalk_adapters.discord.failures import GoneError, patiently
from backtalk_adapters.discord.translation import Place, channel_of, is_talk, message_of, snowflake

log = logging.getLogger(__name__)

COMPARED = 200
"""How many of a channel's latest learned messages are checked for edits and deletions."""
MOST_MISSED = 1_000
MOST_SHED = 10_000
"""How many messages are read in one channel or thread, after downtime and after a full queue."""
MOST_THREADS = 50
LOOK_BACK = timedelta(days=7)
"""How far to read in a channel that had learned nothing before."""
AT_ONCE = 4
RETRY_SECONDS = 1


@dataclass
class Stretch:
    """The latest messages of one channel or thread, oldest first."""

    messages: list[discord.Message]
    proven_from: float
    """No message with an id from here on exists, unless it is listed."""


class CatchUp:
    def __init__(self, client: discord.Client, host: Host) -> None:
        self._client = client
        self._host = host
        self._slots = asyncio.Semaphore(AT_ONCE)
        self._first_shed: dict[Channel, int] = {}

    async def after_absence(self, place: Place, back_at: datetime) -> None:
        """Bring a channel and its public threads up to date. Events have come live since `back_at`."""
        channel = channel_of(place)
        async with self._slots:
            recent = await retry(partial(self._host.recent, channel, COMPARED))
            known = [message for message in recent if _could_be_from(place, message)]
            floor = min((int(message.id) for message in known), default=None)
            if floor is None or snowflake_time(floor) > back_at:
                floor = time_snowflake(back_at - LOOK_BACK)
            stirred = [
                str(thread.id)
                for thread in place.guild.threads
                if thread.parent_id == place.id and not thread.is_private()
                if (thread.last_message_id or thread.id) >= floor
            ]
            threads = dict.fromkeys(["", *(message.channel.thread for message in known), *stirred[::-1]])
            for thread in list(threads)[: 1 + MOST_THREADS]:
                own = [message for message in known if message.channel.thread == thread]
                await self._compare(channel.model_copy(update={"thread": thread}), own, floor, MOST_MISSED)

    def note_shed(self, message: Message) -> bool:
        """Say whether `after_shedding` must be started for the message's channel."""
        is_first = message.channel not in self._first_shed
        self._first_shed.setdefault(message.channel, int(message.id))
        return is_first

    async def after_shedding(self, channel: Channel) -> None:
        await asyncio.sleep(RETRY_SECONDS)
        async with self._slots:
            await retry(partial(self._host.recent, channel, 1))  # Until the store is back.
            await self._compare(channel, [], self._first_shed.pop(channel), MOST_SHED)

    async def _compare(self, channel: Channel, known: Sequence[Message], floor: int, most: int) -> None:
        try:
            place = await patiently(partial(places.locate, self._client, channel))
            if channel_of(place).key != channel.key:  # An import named another channel's thread.
                return
            stretch = await _read(place, floor, most)
        except GoneError:
            if channel.thread:
                self._host.submit(ThreadDeleted(channel=channel))
        except BacktalkError as problem:
            log.warning("Could not catch up in %r: %s", channel.key, problem)
        else:
            await self._deliver(_differences(channel, place.guild.me, known, stretch))

    async def _deliver(self, events: Sequence[Event]) -> None:
        while events:
            taken = await asyncio.gather(*map(self._host.submit, events))
            if events := [event for event, was_taken in zip(events, taken, strict=True) if not was_taken]:
                await asyncio.sleep(RETRY_SECONDS)


async def _read(place: Place, floor: int, most: int) -> Stretch:
    messages: list[discord.Message] = []
    proven_from = float("inf")  # An empty history may only mean that the bot cannot see it.
    async for page in places.pages(place):
        messages += [message for message in page if message.id >= floor]
        proven_from = page[-1].id if len(page) == places.PAGE else 0
        if proven_from <= floor:
            break
        if len(messages) >= most:
            log.info("Caught up on only the latest %d messages of channel %d.", most, place.id)
            break
    return Stretch(messages[::-1], proven_from)


def _differences(
    channel: Channel, me: discord.Member, known: Sequence[Message], stretch: Stretch
) -> list[Event]:
    unseen = {int(message.id): message for message in known}
    events: list[Event] = []
    for found in stretch.messages:
        learned = unseen.pop(found.id, None)
        if not is_talk(found):
            continue
        message = message_of(found, channel, me, replayed=True)
        if learned is None:
            events.append(message)
        elif message.edited and message.edited != learned.edited:
            events.append(Edited(channel=channel, message=message))
    deleted = tuple(str(id) for id in unseen if id >= stretch.proven_from)
    return [Deleted(channel=channel, ids=deleted, inferred=True), *events] if deleted else events


def _could_be_from(place: Place, message: Message) -> bool:
    """An import can bring in messages that never were in this channel. A Discord id holds its own time."""
    ids = [snowflake(id) or 0 for id in (message.id, message.channel.thread) if id]
    if message.time is None or min(ids) < place.id:
        return False
    return abs(snowflake_time(ids[0]) - message.time) < timedelta(minutes=1)
