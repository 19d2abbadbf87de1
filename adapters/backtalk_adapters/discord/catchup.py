"""Reading what happened while the bot was not listening: new messages, edits and deletions."""

import asyncio
import logging
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from functools import partial

import discord
from discord.utils import snowflake_time, time_snowflake

from backtalk.adapter import Host
from backtalk.errors import BacktalkError
from backtalk.events import Channel, Deleted, Edited, Event, Message, ThreadDeleted
from backtalk.retrying import retry
from backtalk_adapters.discord import channels, history, pacing
from backtalk_adapters.discord.channels import ServerChannel
from backtalk_adapters.discord.failures import DeniedError, GoneError, retry_outages
from backtalk_adapters.discord.ids import snowflake
from backtalk_adapters.discord.translation import channel_of, is_talk, message_of, replied_id

log = logging.getLogger(__name__)

COMPARED = 200
"""How many of a channel's latest learned messages are checked for edits and deletions."""
MOST_MISSED = 1_000
"""How many messages are read in one channel or thread."""
MOST_THREADS = 50
LOOK_BACK = timedelta(days=7)
"""How far to read in a channel that had learned nothing before."""
AT_ONCE = 4


@dataclass(frozen=True)
class Absence:
    since: datetime
    until: datetime
    """Events have come live from here on."""

    @property
    def first_id(self) -> int:
        return time_snowflake(max(self.since, self.until - LOOK_BACK))


@dataclass
class Backlog:
    """A channel to read, with its active public threads."""

    channel: ServerChannel
    is_stored: bool = False
    threads: list[discord.Thread] = field(default_factory=list)

    @property
    def newest_id(self) -> int:
        return max(map(_newest_id, [self.channel, *self.threads]))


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

    async def run(
        self, guilds: Iterable[discord.Guild], stored: Iterable[ServerChannel], absence: Absence
    ) -> bool:
        """Bring some servers up to date, and say whether nothing went wrong.

        A channel that is not stored is read only if it has new messages, as one may ask to be forgotten. A
        stored one is read in any case, for edits and deletions, but those with the newest messages go first.
        """
        stored_ids = {channel.id for channel in stored}
        backlogs = {channel.id: Backlog(channel, is_stored=True) for channel in stored}
        for guild in guilds:
            for backlog in _backlogs(guild):
                backlog.is_stored = backlog.channel.id in stored_ids
                if backlog.is_stored or backlog.newest_id >= absence.first_id:
                    backlogs[backlog.channel.id] = backlog
            await asyncio.sleep(0)
        queue = iter(sorted(backlogs.values(), key=lambda backlog: -backlog.newest_id))

        async def work() -> bool:
            return all([await self._catch_up(backlog, absence) for backlog in queue])

        return all(await asyncio.gather(*(work() for _ in range(AT_ONCE))))

    async def _catch_up(self, backlog: Backlog, absence: Absence) -> bool:
        channel = channel_of(backlog.channel)
        async with self._slots:
            known, floor = await self._known(backlog, absence)
            active = sorted([backlog.channel, *backlog.threads], key=_newest_id, reverse=True)
            threads = dict.fromkeys(
                [
                    *(message.channel.thread for message in known),
                    *(channel_of(one).thread for one in active if _newest_id(one) >= floor),
                ]
            )
            events: list[Event] = []
            is_complete = True
            for thread in sorted(threads, key=bool)[: 1 + MOST_THREADS]:
                own = [message for message in known if message.channel.thread == thread]
                try:
                    events += await self._compare(
                        channel.model_copy(update={"thread": thread}), own, floor, absence
                    )
                except BacktalkError as problem:
                    is_complete &= isinstance(problem, DeniedError)
                    if backlog.is_stored:
                        log.warning("Could not catch up in %r: %s", channel.key, problem)
            events.sort(key=lambda event: int(event.id) if isinstance(event, Message) else 0)
            return await self._host.deliver(events) and is_complete

    async def _known(self, backlog: Backlog, absence: Absence) -> tuple[list[Message], int]:
        """The latest learned messages, and the id from which to read."""
        if not backlog.is_stored:
            return [], absence.first_id
        recent = await retry(partial(self._host.recent, channel_of(backlog.channel), COMPARED))
        known = [message for message in recent if _could_be_from(backlog.channel, message)]
        floor = min((int(message.id) for message in known), default=None)
        if floor is None or snowflake_time(floor) > absence.until:
            floor = time_snowflake(absence.until - LOOK_BACK)
        return known, min(floor, absence.first_id)

    async def _compare(
        self, channel: Channel, known: Sequence[Message], floor: int, absence: Absence
    ) -> list[Event]:
        try:
            with pacing.background():
                source = await retry_outages(partial(channels.locate, self._client, channel))
            if channel_of(source).key != channel.key:  # An import named another channel's thread.
                return []
            stretch = await _read(source, floor)
        except GoneError:
            # The threads of a deleted channel go when its own data does.
            has_parent = self._client.get_channel(int(channel.id)) is not None
            return [ThreadDeleted(channel=channel)] if channel.thread and has_parent else []
        return await _differences(channel, source.guild.me, known, stretch, absence)


def _backlogs(guild: discord.Guild) -> Iterator[Backlog]:
    public_threads = defaultdict(list)
    for thread in guild.threads:
        if thread.is_private():
            yield Backlog(thread)
        else:
            public_threads[thread.parent_id].append(thread)
    for channel in guild.channels:
        yield Backlog(channel, threads=public_threads[channel.id])


def _newest_id(channel: ServerChannel) -> int:
    return getattr(channel, "last_message_id", None) or 0


async def _read(channel: ServerChannel, floor: int) -> Stretch:
    messages: list[discord.Message] = []
    proven_from = float("inf")  # An empty history may only mean that the bot cannot see it.
    async for page in history.pages(channel):
        messages += [message for message in page if message.id >= floor]
        proven_from = page[-1].id if len(page) == history.PAGE else 0
        if proven_from <= floor:
            break
        if len(messages) >= MOST_MISSED:
            log.info("Caught up on only the latest %d messages of channel %d.", MOST_MISSED, channel.id)
            break
    return Stretch(messages[::-1], proven_from)


async def _differences(
    channel: Channel, me: discord.Member, known: Sequence[Message], stretch: Stretch, absence: Absence
) -> list[Event]:
    unseen = {int(message.id): message for message in known}
    # A request that was answered before the absence must not be obeyed again.
    answered = {replied_id(one) for one in stretch.messages if one.author == me and one.id < absence.first_id}
    events: list[Event] = []
    for found in stretch.messages:
        await asyncio.sleep(0)  # A thousand at once would hold up answers.
        learned = unseen.pop(found.id, None)
        if not is_talk(found):
            continue
        if learned is None and found.id not in answered:
            events.append(message_of(found, channel, me, replayed=True))
        elif learned and found.edited_at and found.edited_at != learned.edited:
            events.append(Edited(channel=channel, message=message_of(found, channel, me, replayed=True)))
    deleted = tuple(str(id) for id in unseen if id >= stretch.proven_from)
    return [Deleted(channel=channel, ids=deleted, inferred=True), *events] if deleted else events


def _could_be_from(channel: ServerChannel, message: Message) -> bool:
    """An import can bring in messages that never were in this channel. A Discord id holds its own time."""
    ids = [snowflake(id) or 0 for id in (message.id, message.channel.thread) if id]
    if message.time is None or min(ids) < channel.id:
        return False
    return abs(snowflake_time(ids[0]) - message.time) < timedelta(minutes=1)
