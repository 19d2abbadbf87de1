"""The connection to Discord, and what each of its events sets off."""

import asyncio
import logging
import sys
from collections.abc import Awaitable, Callable, Coroutine, Iterable
from functools import partial
from typing import Any, cast

import discord

from backtalk.adapter import Host
from backtalk.errors import BacktalkError
from backtalk.events import (
    Channel,
    Deleted,
    Edited,
    Invoked,
    Lost,
    MemberJoined,
    MemberLeft,
    Message,
    Pressed,
    Reacted,
    ThreadDeleted,
    Unreacted,
    User,
)
from backtalk.faults import contained, report
from backtalk_adapters.discord import buttons, channels, interactions, login, members, pacing
from backtalk_adapters.discord.exchange import Exchange
from backtalk_adapters.discord.failures import explained, retry_outages
from backtalk_adapters.discord.ids import key_of
from backtalk_adapters.discord.outbox import Outbox
from backtalk_adapters.discord.servers import Servers
from backtalk_adapters.discord.settings import DiscordSettings
from backtalk_adapters.discord.translation import (
    channel_of,
    direct_channel,
    emoji_of,
    is_talk,
    message_of,
    user_of,
)

log = logging.getLogger(__name__)

REVIEW_SECONDS = 3_600
"""Roles and thread memberships also hide and reveal channels. A loss has days of grace, so this will do."""
PROGRESS_SECONDS = 60
NO_SUCH_COMMAND = "I no longer have that command."
TOO_BUSY = "I am too busy just now. Please try again in a minute."


class Gateway(discord.AutoShardedClient):
    def __init__(self, settings: DiscordSettings, on_health: Callable[[bool], None]) -> None:
        self._wanted = login.usual_intents()
        super().__init__(
            intents=self._wanted,
            allowed_mentions=discord.AllowedMentions.none(),
            max_messages=None,
            http_trace=pacing.tracer(settings.share),
            shard_count=settings.shard_count,
        )
        self.shard_ids = settings.shard_ids
        self.outbox = Outbox(self)
        self._on_health = on_health
        self._listening = False
        self._live_shards: set[int] = set()
        self._tasks: set[asyncio.Task[None]] = set()

    def listen(self, host: Host) -> None:
        self._host = host
        # discord.py sends the intents when it connects. Set this late, it neither lists nor caches members.
        self._wanted.members = host.listens_for(MemberJoined) or host.listens_for(MemberLeft)
        self._servers = Servers(self, host)
        self._listening = True
        self._start(self._repeat(REVIEW_SECONDS, self._review_shards))
        self._start(self._repeat(PROGRESS_SECONDS, lambda: self._servers.note_progress(self._live_shards)))

    def stop_listening(self) -> None:
        """Replies can still be sent. What is posted from now on is left to the next catch-up."""
        self._listening = False
        for task in self._tasks:
            task.cancel()

    def dispatch(self, event: str, /, *args: Any, **kwargs: Any) -> None:
        if self._listening:
            super().dispatch(event, *args, **kwargs)

    async def on_error(self, event_method: str, /, *args: Any, **kwargs: Any) -> None:
        _log_failure(cast(Exception, sys.exception()), event_method)

    # Messages. There is no message cache, so only the raw events fire for edits and deletions.

    async def on_message(self, posted: discord.Message) -> None:
        if message := await self._translate(posted):
            self._host.submit(message)

    async def on_raw_message_edit(self, edit: discord.RawMessageUpdateEvent) -> None:
        # A link's preview and a pin are updates too, but leave the time of editing alone.
        by_a_person = edit.message.edited_at and not edit.message.author.bot
        if by_a_person and edit.guild_id and (message := await self._translate(edit.message)):
            self._host.submit(Edited(channel=message.channel, message=message))

    async def on_raw_message_delete(self, deletion: discord.RawMessageDeleteEvent) -> None:
        await self._submit_deleted(deletion, [deletion.message_id])

    async def on_raw_bulk_message_delete(self, deletion: discord.RawBulkMessageDeleteEvent) -> None:
        await self._submit_deleted(deletion, deletion.message_ids)

    async def on_raw_reaction_add(self, reaction: discord.RawReactionActionEvent) -> None:
        await self._submit_reaction(Reacted, reaction)

    async def on_raw_reaction_remove(self, reaction: discord.RawReactionActionEvent) -> None:
        await self._submit_reaction(Unreacted, reaction)

    async def on_raw_thread_delete(self, deletion: discord.RawThreadDeleteEvent) -> None:
        # discord.py makes this event up for the threads of a deleted channel. They go when its data does.
        if deletion.thread_type is discord.ChannelType.private_thread:
            self._host.submit(Lost(channel=Channel(key=key_of(deletion.thread_id))))
        elif self.get_channel(deletion.parent_id):
            channel = Channel(key=key_of(deletion.parent_id), thread=str(deletion.thread_id))
            self._host.submit(ThreadDeleted(channel=channel))

    async def _submit_reaction(
        self, kind: type[Reacted | Unreacted], reaction: discord.RawReactionActionEvent
    ) -> None:
        assert self.user
        place, who = reaction.channel_id, reaction.user_id
        channel = await self._channel(place) if reaction.guild_id else direct_channel(place)
        # Discord says more than the id only of someone who adds a reaction in a server.
        author = user_of(reaction.member) if reaction.member else User(id=str(who), bot=who == self.user.id)
        emoji = emoji_of(reaction.emoji)
        self._host.submit(
            kind(channel=channel, message_id=str(reaction.message_id), author=author, emoji=emoji)
        )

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

    async def _channel(self, channel_id: int) -> Channel:
        return channel_of(await retry_outages(partial(channels.find, self, channel_id)))

    # Members.

    async def on_member_join(self, member: discord.Member) -> None:
        members.submit_passage(self._host, MemberJoined, member.guild, member)

    async def on_raw_member_remove(self, removal: discord.RawMemberRemoveEvent) -> None:
        if guild := self.get_guild(removal.guild_id):
            members.submit_passage(self._host, MemberLeft, guild, removal.user)

    async def on_member_ban(self, guild: discord.Guild, person: members.Person) -> None:
        await members.submit_ban(self._host, guild, person)

    # Slash commands, message commands and buttons.

    async def on_interaction(self, interaction: discord.Interaction) -> None:
        match interaction.type:
            case discord.InteractionType.autocomplete:
                await interaction.response.autocomplete(
                    interactions.suggestions(interaction, self._host.commands)
                )
            case discord.InteractionType.application_command:
                await self._run_command(interaction)
            case discord.InteractionType.component if press := buttons.press(interaction):
                await self._submit_and_answer(press, Exchange(interaction, private=True))

    async def _run_command(self, interaction: discord.Interaction) -> None:
        called = interactions.invocation(interaction, self._host.commands)
        if called is None:
            await interaction.response.send_message(NO_SUCH_COMMAND, ephemeral=True)
            return
        command, invoked = called
        if obstacle := interactions.obstacle(interaction, command):
            await interaction.response.send_message(obstacle, ephemeral=True, suppress_embeds=True)
            return
        await self._submit_and_answer(invoked, Exchange(interaction, private=command.private))

    async def _submit_and_answer(self, event: Invoked | Pressed, exchange: Exchange) -> None:
        self.outbox.expect(exchange)
        if _was_shed(self._host.submit(event)):
            await exchange.send(TOO_BUSY, private=True)
        else:
            self._start(exchange.keep_open(self._host.idle))

    # Sessions. Discord replays what a resumed session missed, and nothing for a new one.

    async def on_shard_connect(self, shard: int) -> None:
        self._servers.begin_session(shard)

    async def on_shard_ready(self, shard: int) -> None:
        log.info("Shard %d is connected.", shard)
        self._note_health(shard, live=True)
        self._servers.membership.loaded_shards.add(shard)
        self._start(self._servers.load_shard(shard))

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
        self._servers.membership.listed_servers.add(guild.id)
        if guild.shard_id in self._servers.membership.loaded_shards:
            self._start(self._servers.load_server(guild))

    on_guild_join = on_guild_available

    async def on_guild_unavailable(self, guild: discord.Guild) -> None:
        self._servers.begin_outage(guild)

    async def on_guild_remove(self, guild: discord.Guild) -> None:
        self._servers.membership.listed_servers.discard(guild.id)
        self._start(self._servers.review_server(guild.id))

    async def on_guild_channel_delete(self, channel: discord.abc.GuildChannel) -> None:
        self._start(self._servers.review_server(channel.guild.id))

    async def on_guild_channel_update(
        self, old: discord.abc.GuildChannel, new: discord.abc.GuildChannel
    ) -> None:
        if any(fact(old) != fact(new) for fact in (channels.permissions, channels.is_age_restricted)):
            self._start(self._servers.review_server(new.guild.id))

    # Work that nobody is waiting for.

    async def _review_shards(self) -> None:
        for shard in list(self._live_shards):
            await self._servers.review_shard(shard)

    async def _repeat(self, seconds: float, work: Callable[[], Awaitable[None]]) -> None:
        while True:
            await asyncio.sleep(seconds)
            with contained("Background work"):
                await work()

    def _start(self, work: Coroutine[Any, Any, None]) -> None:
        def finish(task: asyncio.Task[None]) -> None:
            self._tasks.discard(task)
            if not task.cancelled() and (failure := task.exception()):
                _log_failure(failure, "Background work")

        self._tasks.add(task := asyncio.create_task(work))
        task.add_done_callback(finish)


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
