"""The connection to Discord, and what each of its events sets off."""

import asyncio
import logging
import sys
from collections.abc import Callable, Coroutine, Iterable
from datetime import datetime
from functools import partial
from typing import Any, cast

import discord
from discord.utils import utcnow

from backtalk.adapter import Host
from backtalk.errors import BacktalkError
from backtalk.events import Channel, Deleted, Edited, Event, Lost, Message, ThreadDeleted
from backtalk.faults import report
from backtalk_adapters.discord import places
from backtalk_adapters.discord.catchup import CatchUp
from backtalk_adapters.discord.exchange import Exchange
from backtalk_adapters.discord.failures import explained, patiently
from backtalk_adapters.discord.interactions import invocation
from backtalk_adapters.discord.login import INTENTS
from backtalk_adapters.discord.outbox import Outbox
from backtalk_adapters.discord.rollcall import RollCall
from backtalk_adapters.discord.settings import DiscordSettings
from backtalk_adapters.discord.translation import (
    channel_of,
    direct_channel,
    is_talk,
    key_of,
    message_of,
)

log = logging.getLogger(__name__)

ROLL_CALL_SECONDS = 3_600
"""Roles and thread memberships also hide and reveal channels. A loss has days of grace, so this will do."""
NO_SUCH_COMMAND = "I no longer have that command."
TOO_BUSY = "I am too busy just now. Please try again in a minute."


class Gateway(discord.AutoShardedClient):
    def __init__(self, settings: DiscordSettings, on_health: Callable[[bool], None]) -> None:
        super().__init__(
            intents=INTENTS,
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
            shard_count=settings.shard_count,
        )
        self.shard_ids = settings.shard_ids
        self.outbox = Outbox(self)
        self._on_health = on_health
        self._listening = False
        self._live_shards: set[int] = set()
        self._session_starts: dict[int, datetime] = {}
        self._errands: set[asyncio.Task[None]] = set()

    def listen(self, host: Host) -> None:
        self._host = host
        self._roll_call = RollCall(self, host)
        self._catch_up = CatchUp(self, host)
        self._listening = True
        self._start(self._call_roll_regularly())

    def stop_listening(self) -> None:
        """Replies can still be sent. What is posted from now on is left to the next catch-up."""
        self._listening = False
        for errand in self._errands:
            errand.cancel()

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        if self._listening:
            super().dispatch(event, *args, **kwargs)

    async def on_error(self, event_method: str, /, *args: Any, **kwargs: Any) -> None:
        _log_failure(cast(Exception, sys.exception()), event_method)

    # Messages. There is no message cache, so only the raw events fire for edits and deletions.

    async def on_message(self, posted: discord.Message) -> None:
        if message := await self._translate(posted):
            taken = self._host.submit(message)
            if _was_shed(taken) and not message.channel.direct and self._catch_up.note_shed(message):
                self._start(self._catch_up.after_shedding(message.channel))

    async def on_raw_message_edit(self, edit: discord.RawMessageUpdateEvent) -> None:
        # A link's preview and a pin are updates too, but leave the time of editing alone.
        by_a_person = edit.message.edited_at and not edit.message.author.bot
        if by_a_person and edit.guild_id and (message := await self._translate(edit.message)):
            self._host.submit(Edited(channel=message.channel, message=message))

    async def on_raw_message_delete(self, deletion: discord.RawMessageDeleteEvent) -> None:
        await self._submit_deleted(deletion, [deletion.message_id])

    async def on_raw_bulk_message_delete(self, deletion: discord.RawBulkMessageDeleteEvent) -> None:
        await self._submit_deleted(deletion, deletion.message_ids)

    async def on_raw_thread_delete(self, deletion: discord.RawThreadDeleteEvent) -> None:
        event: Event
        if deletion.thread_type is discord.ChannelType.private_thread:
            event = Lost(channel=Channel(key=key_of(deletion.thread_id)))
        else:
            event = ThreadDeleted(
                channel=Channel(key=key_of(deletion.parent_id), thread=str(deletion.thread_id))
            )
        self._host.submit(event)

    async def _submit_deleted(
        self, deletion: discord.RawMessageDeleteEvent | discord.RawBulkMessageDeleteEvent, ids: Iterable[int]
    ) -> None:
        if deletion.guild_id:
            channel = await self._channel(deletion.channel_id)
            self._host.submit(Deleted(channel=channel, ids=tuple(map(str, ids))))

    async def _translate(self, message: discord.Message) -> Message | None:
        assert self.user
        if not is_talk(message):
            return None
        if isinstance(message.channel, discord.DMChannel):
            return message_of(message, direct_channel(message.channel.id), self.user)
        return message_of(message, await self._channel(message.channel.id), self.user)

    async def _channel(self, place_id: int) -> Channel:
        return channel_of(await patiently(partial(places.find, self, place_id)))

    # Slash commands and the button.

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        called = invocation(interaction, self._host.commands)
        if called is None:
            await interaction.response.send_message(NO_SUCH_COMMAND, ephemeral=True)
            return
        command, invoked = called
        self.outbox.expect(exchange := Exchange(interaction, private=command.private))
        if _was_shed(self._host.submit(invoked)):
            await exchange.send(TOO_BUSY, private=True)
        else:
            self._start(exchange.keep_open(self._host.idle))

    # Sessions. Discord replays what a resumed session missed, and nothing for a new one.

    async def on_shard_connect(self, shard: int) -> None:
        self._session_starts[shard] = utcnow()
        self._roll_call.forget_session(shard)

    async def on_shard_ready(self, shard: int) -> None:
        log.info("Shard %d is connected.", shard)
        self._note_health(shard, live=True)
        self._roll_call.loaded_shards.add(shard)
        self._review(lambda server: self._roll_call.shard_of(server) == shard, self._session_starts[shard])

    async def on_shard_resumed(self, shard: int) -> None:
        log.info("Shard %d has resumed.", shard)
        self._note_health(shard, live=True)

    async def on_shard_disconnect(self, shard: int) -> None:
        self._note_health(shard, live=False)

    def _note_health(self, shard: int, *, live: bool) -> None:
        (self._live_shards.add if live else self._live_shards.discard)(shard)
        self._on_health(self._live_shards >= set(self.shard_ids or range(self.shard_count or 1)))

    # Servers and channels.

    async def on_guild_available(self, guild: discord.Guild) -> None:
        self._roll_call.listed_servers.add(guild.id)
        if guild.shard_id in self._roll_call.loaded_shards:
            self._review(guild.id.__eq__, utcnow())

    on_guild_join = on_guild_available

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        self._roll_call.listed_servers.discard(guild.id)
        self._review(guild.id.__eq__)

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        self._review(channel.guild.id.__eq__)

    async def on_guild_channel_update(
        self, old: discord.abc.GuildChannel, new: discord.abc.GuildChannel
    ) -> None:
        if places.permissions(old).view_channel != places.permissions(new).view_channel:
            self._review(new.guild.id.__eq__)

    def _review(self, concerns: Callable[[int], bool], back_at: datetime | None = None) -> None:
        """Take the roll call of some servers, and catch up wherever the bot has been away."""

        async def review() -> None:
            for place in await self._roll_call.take(concerns, afresh=back_at is not None):
                self._start(self._catch_up.after_absence(place, back_at or utcnow()))

        self._start(review())

    async def _call_roll_regularly(self) -> None:
        while True:
            await asyncio.sleep(ROLL_CALL_SECONDS)
            self._review(lambda server: True)

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        def finish(errand: asyncio.Task[None]) -> None:
            self._errands.discard(errand)
            if not errand.cancelled() and (failure := errand.exception()):
                _log_failure(failure, "Background work")

        self._errands.add(errand := asyncio.create_task(work))
        errand.add_done_callback(finish)


def _was_shed(taken: asyncio.Future[bool]) -> bool:
    return taken.done() and not taken.result()


def _log_failure(failure: BaseException, doing: str) -> None:
    try:
        with explained():
            raise failure
    except BacktalkError as problem:
        log.warning("%s failed: %s", doing, problem)
    except Exception as fault:
        report(fault, doing)
