"""Which of the stored channels the bot is still in. Only Discord's own word makes one lost."""

import asyncio
from collections import defaultdict
from contextlib import suppress
from functools import partial
from time import time

import discord

from backtalk.adapter import Host
from backtalk.errors import BacktalkError, StoreFullError
from backtalk.events import Channel, Joined, Lost
from backtalk.retrying import retry
from backtalk_adapters.discord import channels, greeting, pacing
from backtalk_adapters.discord.channels import ServerChannel
from backtalk_adapters.discord.failures import DeniedError, GoneError, OutageError
from backtalk_adapters.discord.ids import key_of, shard_of, snowflake
from backtalk_adapters.discord.translation import channel_of

REMEMBER_SECONDS = 14 * 86_400
"""How long a lost channel is looked for. Its data has gone well before."""

Stored = dict[int, Channel]
"""A server's stored channels, by id."""
Missing = dict[str, int]
"""The ids of a server's channels that the bot was removed from, each with the time."""


class Membership:
    """It keeps a note for each server that this bot has been in, which lists what is `Missing` there.

    A server without a note is known only from an import or from another bot, and is left alone.
    """

    def __init__(self, client: discord.AutoShardedClient, host: Host) -> None:
        self._client = client
        self._host = host
        self._turns: dict[int, asyncio.Lock] = defaultdict(asyncio.Lock)
        self._queued: set[int] = set()
        self.loaded_shards: set[int] = set()
        """Those whose present session has listed its servers."""
        self.listed_servers: set[int] = set()
        """discord.py goes on caching a server that the bot lost between two sessions."""

    def shard_of(self, server: int) -> int:
        return shard_of(server, self._client.shard_count)

    def forget_session(self, shard: int) -> None:
        self.loaded_shards.discard(shard)
        self.listed_servers = {server for server in self.listed_servers if self.shard_of(server) != shard}

    def is_present(self, guild: discord.Guild) -> bool:
        return guild.id in self.listed_servers and not guild.unavailable

    async def check_shard(self, shard: int, *, afresh: bool = False) -> list[ServerChannel]:
        """`check_server` for each server that a shard has, or once had."""
        stored, prefix = await self._stored(), self._note_name("")
        notes = await retry(self._host.notes.all)
        noted = {int(name.removeprefix(prefix)) for name in notes if name.startswith(prefix)}
        back = []
        for server in noted | self.listed_servers:
            if self.shard_of(server) == shard:
                async with self._turns[server]:
                    back += await self._check(server, stored[server], afresh)
        return back

    async def check_server(self, server: int, *, afresh: bool = False) -> list[ServerChannel]:
        """Submit what has changed, and return the stored channels that the bot is back in.

        A channel whose age limit has changed counts as one of those, so that the store learns of it.
        `afresh` is for when the bot has not been listening, and so is back in all that it still has.
        """
        if server in self._queued and not afresh:  # One change can set off an event for each channel.
            return []
        self._queued.add(server)
        async with self._turns[server]:
            self._queued.discard(server)
            return await self._check(server, (await self._stored(str(server)))[server], afresh)

    async def _check(self, server: int, stored: Stored, afresh: bool) -> list[ServerChannel]:
        assert self._client.user
        notes, name = self._host.notes, self._note_name(server)
        noted = await retry(partial(notes.get, name))
        missing: Missing = dict(noted or {})
        found, lost = await self._look_for_all(server, stored, missing, afresh)
        # A channel is in the note for as long as it is lost, whenever the process may die.
        await self._host.deliver([Joined(channel=channel_of(one)) for one in found])
        with suppress(StoreFullError):
            if not (missing or server in self.listed_servers or self._is_unknown(server)):
                for stale in (greeting.note_name(self._client.user.id, server), name):
                    await retry(partial(notes.delete, stale))
            elif missing != noted:
                await retry(partial(notes.set, name, missing))
            await self._host.deliver(lost)
            if (guild := self._client.get_guild(server)) and self.is_present(guild):
                await greeting.greet_if_new(self._host, guild)
        return found

    def _note_name(self, server: int | str) -> str:
        assert self._client.user
        return f"{self._client.user.id} in {server}"

    async def _stored(self, only: str = "") -> dict[int, Stored]:
        """The stored channels, by server. An imported channel may not name its server."""
        stored: dict[int, Stored] = defaultdict(dict)
        for channel in await retry(partial(self._host.channels, only)):
            channel_id = snowflake(channel.id)
            if channel_id and (server := snowflake(channel.server) or self._server_of(channel_id)):
                stored[server][channel_id] = channel
        return stored

    def _server_of(self, channel_id: int) -> int | None:
        cached = self._client.get_channel(channel_id)
        return cached.guild.id if isinstance(cached, ServerChannel) else None

    async def _look_for_all(
        self, server: int, stored: Stored, missing: Missing, afresh: bool
    ) -> tuple[list[ServerChannel], list[Lost]]:
        """Look for each channel of a server, and bring `missing` up to date."""
        found, lost = [], []
        for channel_id in stored.keys() | set(map(int, missing)):
            was_missing = missing.get(str(channel_id))
            with suppress(BacktalkError):  # An outage decides nothing.
                try:
                    channel = await self._look_for(server, channel_id)
                except (GoneError, DeniedError) as absence:
                    if channel_id in stored:
                        lost.append(Lost(channel=Channel(key=key_of(channel_id))))
                    since = missing.setdefault(str(channel_id), round(time()))
                    if isinstance(absence, GoneError) or time() - since > REMEMBER_SECONDS:
                        del missing[str(channel_id)]
                else:
                    missing.pop(str(channel_id), None)
                    if channel and (afresh or was_missing or _has_new_limit(channel, stored[channel_id])):
                        found.append(channel)
        return found, lost

    async def _look_for(self, server: int, channel_id: int) -> ServerChannel | None:
        """None is for a public thread that was imported under its own id: it has no chain of its own."""
        if self._is_unknown(server):
            raise OutageError("The server is in an outage.")
        guild = self._client.get_guild(server)
        if guild is None:
            raise DeniedError("The bot has left the server.")
        # The cache does not say whether the bot is still a member of a thread.
        cached = guild.get_channel(channel_id) if server in self.listed_servers else None
        with pacing.background():
            channel = cached or await channels.fetch(self._client, channel_id)
        if self._is_unknown(server):
            raise OutageError("The server is in an outage.")
        if isinstance(channel, discord.Thread) and channel.parent is None:
            raise GoneError("The thread's channel was deleted.")
        if not channels.is_visible(channel):
            raise DeniedError("The channel is hidden from the bot.")
        return None if channel_of(channel).thread else channel

    def _is_unknown(self, server: int) -> bool:
        guild = self._client.get_guild(server)
        return self.shard_of(server) not in self.loaded_shards or bool(guild and guild.unavailable)


def _has_new_limit(channel: ServerChannel, stored: Channel) -> bool:
    return channels.is_age_restricted(channel) != bool(stored.age_restricted)
