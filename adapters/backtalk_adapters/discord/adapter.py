"""Discord, as the engine sees it."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import suppress

import discord

from backtalk.adapter import Adapter, Host, Page, Reply
from backtalk.events import Channel, User
from backtalk_adapters.discord import login, places, slash
from backtalk_adapters.discord.failures import GoneError, explained, quieten_library
from backtalk_adapters.discord.gateway import Gateway
from backtalk_adapters.discord.settings import DiscordSettings
from backtalk_adapters.discord.translation import channel_of, is_talk, message_of, snowflake, user_of
from backtalk_adapters.markup.names import plain_name

CLOSE_SECONDS = 2


class DiscordAdapter(Adapter):
    platform = "discord"

    def __init__(self) -> None:
        settings = DiscordSettings.load()
        quieten_library()
        self._token = settings.token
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
        return (
            f"Signed in as {self.client.user}, with the Message Content intent. "
            f"To add the bot to a server, open {login.invitation(self.client)}"
        )

    async def send(self, reply: Reply) -> str:
        return await self.client.outbox.send(reply)

    async def edit(self, message_id: str, reply: Reply) -> None:
        await self.client.outbox.edit(message_id, reply)

    async def is_moderator(self, channel: Channel, user: User, *, server: bool = False) -> bool:
        """Roles are asked for each time, since only a privileged intent would report their changes."""
        try:
            place = await places.locate(self.client, channel)
            with explained():
                member = await place.guild.fetch_member(int(user.id))
        except GoneError:
            return False
        if server:
            return member.guild_permissions.manage_guild
        return places.permissions(place, member).manage_messages

    def names(self, channel: Channel) -> Sequence[str]:
        guild, user = self._guild(channel.server), self.client.user
        selves = [one for one in (guild and guild.me, user) if one]
        return list(dict.fromkeys(plain_name(one.display_name) for one in selves))

    async def history(self, channel: Channel, cursor: str = "") -> AsyncIterator[Page]:
        place = await places.locate(self.client, channel)
        async for page in places.pages(place, snowflake(cursor)):
            # The bot's answers to slash commands have a type of their own.
            talk = [message for message in page if is_talk(message) or message.author.bot]
            yield Page(
                messages=tuple(message_of(one, channel, place.guild.me, replayed=True) for one in talk),
                cursor=str(page[-1].id),
                skipped={"system message": len(page) - len(talk)} if len(talk) < len(page) else {},
            )

    async def find_user(self, channel: Channel, text: str) -> User | None:
        """By id, which works for someone who has left. The engine knows mentions and authors' names."""
        if user_id := snowflake(text):
            with suppress(GoneError), explained():
                return user_of(await self.client.fetch_user(user_id))
        return None

    async def public_channels(self, server: str) -> list[Channel]:
        guild = self._guild(server)
        if guild is None:
            return []
        return [
            channel_of(place)
            for place in guild.channels
            if isinstance(place, discord.TextChannel | discord.ForumChannel)
            and place.permissions_for(guild.default_role).view_channel
        ]

    def _guild(self, server: str) -> discord.Guild | None:
        return self.client.get_guild(snowflake(server) or 0)

    def _set_connected(self, connected: bool) -> None:
        self.connected = connected
