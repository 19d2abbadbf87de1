"""Discord, as the engine sees it."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress

import discord

from backtalk.adapter import Adapter, Host, Page, Reply
from backtalk.events import Channel, Message, Pressed, User
from backtalk_adapters.discord import audience, channels, history, ids, login, slash
from backtalk_adapters.discord.failures import DeniedError, GoneError, OutageError, explained, quieten_library
from backtalk_adapters.discord.gateway import Gateway
from backtalk_adapters.discord.ids import snowflake
from backtalk_adapters.discord.settings import DiscordSettings
from backtalk_adapters.discord.translation import channel_of, is_talk, message_of, user_of
from backtalk_adapters.markup.names import plain_name

CLOSE_SECONDS = 2
CONNECT_SECONDS = 30


class DiscordAdapter(Adapter):
    platform = "discord"
    sends_files = True
    choosing = "buttons"

    def __init__(self) -> None:
        settings = DiscordSettings.load()
        quieten_library()
        self._token = settings.token
        self._has_connected = asyncio.Event()
        self.client = Gateway(settings, self._set_connected)

    async def run(self, host: Host) -> None:
        self.client.listen(host)
        try:
            with login.refusals_explained():
                await login.sign_in(self.client, self._token.get_secret_value())
                if 0 in (self.client.shard_ids or [0]):  # One process does it for all.
                    await slash.sync(self.client, host.commands)
                await self.client.connect()
        finally:
            self.client.stop_listening()
            self.connected = False

    async def close(self) -> None:
        with suppress(TimeoutError):
            await asyncio.wait_for(self.client.close(), CLOSE_SECONDS)

    async def check(self) -> str:
        async with self.client:
            with login.refusals_explained():
                await login.verify(self.client, self._token.get_secret_value())
        return login.summary(self.client)

    async def send(self, reply: Reply) -> str:
        if self.client.user is None:
            raise OutageError("I am not connected to Discord yet.")
        return await self.client.outbox.send(reply)

    async def announce(self, reply: Reply) -> None:
        await self.client.outbox.announce(reply)

    async def edit(self, message_id: str, reply: Reply) -> None:
        await self.client.outbox.edit(message_id, reply)

    async def delete_post(self, channel: Channel, message_id: str) -> None:
        await self.client.outbox.delete(channel, message_id)

    async def react(self, channel: Channel, message_id: str, emoji: str) -> None:
        await self.client.outbox.react(channel, message_id, emoji)

    async def acknowledge(self, press: Pressed, text: str) -> None:
        await self.client.outbox.acknowledge(press, text)

    async def signal_typing(self, channel: Channel, typing: bool) -> None:
        if typing:  # Discord has no way to say that it has stopped.
            await self.client.outbox.show_typing(channel)

    async def fetch(self, channel: Channel, message_id: str) -> Message | None:
        assert self.client.user
        with suppress(GoneError, DeniedError), explained():
            if channel.direct:
                found = await self.client.outbox.message(channel, message_id).fetch()
            else:
                found = await history.message(await channels.locate(self.client, channel), message_id)
            if is_talk(found) or found.author.bot:
                return message_of(found, channel, self.client.user)
        return None

    def link_to(self, channel: Channel, message_id: str) -> str:
        return ids.message_link(channel, message_id)

    def serves(self, channel: Channel) -> bool:
        """Direct messages come to the first shard."""
        shard = ids.shard_of(snowflake(channel.server) or 0, self.client.shard_count)
        return self.client.shard_ids is None or shard in self.client.shard_ids

    async def is_moderator(self, channel: Channel, user: User, *, server: bool = False) -> bool:
        """Roles are asked for each time, since only a privileged intent would report their changes."""
        if server:
            member = await self._member(channel, user)
            return bool(member and member.guild_permissions.manage_guild)
        with suppress(GoneError, DeniedError):
            if channels.is_visible(found := await channels.locate(self.client, channel)):
                member = await self._member(channel_of(found), user)
                return bool(member and channels.permissions(found, member).manage_messages)
        # Discord hides the permissions of a hidden channel, but an interaction brings its user's along.
        interaction = self.client.outbox.latest_interaction(channel, user)
        return bool(interaction and interaction.permissions.manage_messages)

    def names(self, channel: Channel) -> Sequence[str]:
        guild, user = self._guild(channel.server), self.client.user
        selves = [one for one in (guild and guild.me, user) if one]
        return list(dict.fromkeys(plain_name(one.display_name) for one in selves))

    async def history(self, channel: Channel, cursor: str = "") -> AsyncIterator[Page]:
        found = await channels.locate(self.client, channel)
        async for page in history.pages(found, snowflake(cursor)):
            # The bot's answers to slash commands have a type of their own.
            talk = [message for message in page if is_talk(message) or message.author.bot]
            yield Page(
                messages=tuple(message_of(one, channel, found.guild.me, replayed=True) for one in talk),
                cursor=str(page[-1].id),
                skipped={"system message": len(page) - len(talk)} if len(talk) < len(page) else {},
            )

    async def find_user(self, channel: Channel, text: str) -> User | None:
        """By id, which works for someone who has left. The engine knows mentions and authors' names."""
        if user_id := snowflake(text):
            with suppress(GoneError), explained():
                return user_of(await self.client.fetch_user(user_id))
        return None

    async def find_channel(self, channel: Channel, text: str) -> Channel | None:
        guild = self._guild(channel.server)
        found = guild and await channels.named(self.client, guild, text)
        return channel_of(found) if found else None

    async def joined_channels(self) -> list[Channel]:
        """Bots cannot list their direct channels, and a public thread is part of its parent."""
        with suppress(TimeoutError):
            await asyncio.wait_for(self._has_connected.wait(), CONNECT_SECONDS)
        joined: list[Channel] = []
        for guild in list(self.client.guilds):
            joined += map(channel_of, channels.readable(guild))
            await asyncio.sleep(0)
        return joined

    async def public_channels(self, server: str) -> list[Channel]:
        guild = self._guild(server)
        return list(map(channel_of, audience.open_to(guild.default_role))) if guild else []

    async def channels_as_open_as(self, channel: Channel) -> list[Channel]:
        found = self.client.get_channel(snowflake(channel.id) or 0)
        if not isinstance(found, discord.abc.GuildChannel):
            return []
        return list(map(channel_of, await audience.as_open_as(found)))

    async def _member(self, channel: Channel, user: User) -> discord.Member | None:
        if guild := self._guild(channel.server):
            with suppress(GoneError), explained():
                return await guild.fetch_member(int(user.id))
        return None

    def _guild(self, server: str) -> discord.Guild | None:
        return self.client.get_guild(snowflake(server) or 0)

    def _set_connected(self, connected: bool) -> None:
        self.connected = connected
        if connected:
            self._has_connected.set()
