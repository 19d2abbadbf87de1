"""Which of the stored channels the bot is still in. Only Discord's own word makes one lost."""

import asyncio
from collections import defaultdict
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from time import time

import discord

from backtalk.adapter import Host
from backtalk.errors import BacktalkError, StoreFullError
from backtalk.events import Channel, Joined, Lost
from backtalk.retrying import retry
from backtalk_adapters.discord import places
from backtalk_adapters.discord.failures import DeniedError, GoneError, OutageError
from backtalk_adapters.discord.translation import Place, channel_of, key_of, snowflake

REMEMBER_SECONDS = 14 * 86_400
"""How long a lost channel is looked for. Its data has gone well before."""

Missing = dict[str, int]
"""The ids of a server's channels that the bot was removed from, each with the time."""


class RollCall:
    """It keeps a note for each server that this bot has been in, which lists what is `Missing` there.

    A server without a note is known only from an import or from another bot, and is left alone.
    """

    def __init__(self, client: discord.AutoShardedClient, host: Host) -> None:
        self._client = client
        self._host = host
        self._turn = asyncio.Lock()
        self.loaded_shards: set[int] = set()
        """Those whose present session has listed its servers."""
        self.listed_servers: set[int] = set()
        """discord.py goes on caching a server that the bot lost between two sessions."""

    def shard_of(self, server: int) -> int:
        return (server >> 22) % (self._client.shard_count or 1)

    def forget_session(self, shard: int) -> None:
        self.loaded_shards.discard(shard)
        self.listed_servers = {server for server in self.listed_servers if self.shard_of(server) != shard}

    async def take(self, concerns: Callable[[int], bool], *, afresh: bool) -> list[Place]:
        """Submit what has changed in some servers, and return the channels that the bot is back in.

        `afresh` is for when the bot has not been listening, and so is back in all that it still has.
        """
        assert self._client.user
        prefix = f"{self._client.user.id} in "
        async with self._turn:
            stored = await self._stored()
            notes = await retry(self._host.notes.all)
            noted = {int(name.removeprefix(prefix)) for name in notes if name.startswith(prefix)}
            back: list[Place] = []
            for server in filter(concerns, noted | self.listed_servers):
                name = f"{prefix}{server}"
                missing: Missing = dict(notes.get(name, {}))
                found, lost = await self._call(server, stored[server], missing, afresh)
                # A channel is in the note for as long as it is lost, whenever the process may die.
                await asyncio.gather(*(self._host.submit(Joined(channel=channel_of(one))) for one in found))
                with suppress(StoreFullError):
                    if not (missing or server in self.listed_servers or self._is_unknown(server)):
                        await retry(partial(self._host.notes.delete, name))
                    elif missing != notes.get(name):
                        await retry(partial(self._host.notes.set, name, missing))
                    await asyncio.gather(*map(self._host.submit, lost))
                back += found
            return back

    async def _stored(self) -> dict[int, set[int]]:
        """The ids of the stored channels, by server. An imported channel may not name its server."""
        stored: dict[int, set[int]] = defaultdict(set)
        for channel in await retry(self._host.channels):
            if channel_id := snowflake(channel.id):
                cached = self._client.get_channel(channel_id)
                if server := cached.guild.id if isinstance(cached, Place) else snowflake(channel.server):
                    stored[server].add(channel_id)
        return stored

    async def _call(
        self, server: int, stored: set[int], missing: Missing, afresh: bool
    ) -> tuple[list[Place], list[Lost]]:
        """Look for each channel of a server, and bring `missing` up to date."""
        found, lost = [], []
        for channel_id in stored | set(map(int, missing)):
            was_missing = missing.get(str(channel_id))
            with suppress(BacktalkError):  # An outage decides nothing.
                try:
                    place = await self._look_for(server, channel_id)
                except (GoneError, DeniedError) as absence:
                    if channel_id in stored:
                        lost.append(Lost(channel=Channel(key=key_of(channel_id))))
                    since = missing.setdefault(str(channel_id), round(time()))
                    if isinstance(absence, GoneError) or time() - since > REMEMBER_SECONDS:
                        del missing[str(channel_id)]
                else:
                    missing.pop(str(channel_id), None)
                    if place and (afresh or was_missing):
                        found.append(place)
        return found, lost

    async def _look_for(self, server: int, channel_id: int) -> Place | None:
        """None is for a public thread that was imported under its own id: it has no chain of its own."""
        if self._is_unknown(server):
            raise OutageError("The server is in an outage.")
        guild = self._client.get_guild(server)
        if guild is None:
            raise DeniedError("The bot has left the server.")
        # The cache does not say whether the bot is still a member of a thread.
        cached = guild.get_channel(channel_id) if server in self.listed_servers else None
        place = cached or await places.fetch(self._client, channel_id)
        if self._is_unknown(server):
            raise OutageError("The server is in an outage.")
        if isinstance(place, discord.Thread) and place.parent is None:
            raise GoneError("The thread's channel was deleted.")
        if not places.permissions(place).view_channel:
            raise DeniedError("The channel is hidden from the bot.")
        return None if channel_of(place).thread else place

    def _is_unknown(self, server: int) -> bool:
        guild = self._client.get_guild(server)
        return self.shard_of(server) not in self.loaded_shards or bool(guild and guild.unavailable)
