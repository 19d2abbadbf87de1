"""Keeping the store in step with the bot's servers, as sessions begin and servers come and go."""

from collections.abc import Collection
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial

import discord
from discord.utils import utcnow

from backtalk.adapter import Host
from backtalk.errors import StoreFullError
from backtalk.retrying import retry
from backtalk_adapters.discord.catchup import Absence, CatchUp
from backtalk_adapters.discord.membership import Membership

UNNOTICED = timedelta(minutes=3)
"""How long a connection can be dead before its heartbeats show it."""


class Servers:
    """It keeps a note for each shard, of the time until which nothing was missed."""

    def __init__(self, client: discord.AutoShardedClient, host: Host) -> None:
        self._client = client
        self._host = host
        self.membership = Membership(client, host)
        self._catch_up = CatchUp(client, host)
        self._session_starts: dict[int, datetime] = {}
        self._outage_starts: dict[int, datetime] = {}
        self._caught_up: set[int] = set()
        """The shards whose present session has read all that was missed before it."""

    def begin_session(self, shard: int) -> None:
        self._session_starts[shard] = utcnow()
        self._caught_up.discard(shard)
        self.membership.forget_session(shard)

    async def load_shard(self, shard: int) -> None:
        """Its session has listed its servers. Discord replays nothing for a new session."""
        start = self._session_starts[shard]
        noted = await retry(partial(self._host.notes.get, self._note_name(shard)))
        absence = Absence(datetime.fromtimestamp(noted, UTC) if noted else start, start)
        if not noted:
            await self._note(shard, start)
        guilds = [guild for guild in self._client.guilds if guild.shard_id == shard]
        for guild in guilds:
            if guild.unavailable:
                self._outage_starts.setdefault(guild.id, absence.since)
        stored = await self.membership.check_shard(shard, afresh=True)
        present = [guild for guild in guilds if self.membership.is_present(guild)]
        if await self._catch_up.run(present, stored, absence) and self._session_starts[shard] == start:
            self._caught_up.add(shard)

    def begin_outage(self, guild: discord.Guild) -> None:
        self._outage_starts.setdefault(guild.id, utcnow() - UNNOTICED)

    async def load_server(self, guild: discord.Guild) -> None:
        """The bot has joined it, or its outage is over."""
        absence = Absence(self._outage_starts.pop(guild.id, now := utcnow()), now)
        await self._catch_up.run([guild], await self.membership.check_server(guild.id, afresh=True), absence)

    async def review_server(self, server: int) -> None:
        """Its channels have changed. Catch up in those that the bot is back in."""
        await self._catch_up.run([], await self.membership.check_server(server), Absence(utcnow(), utcnow()))

    async def review_shard(self, shard: int) -> None:
        await self._catch_up.run([], await self.membership.check_shard(shard), Absence(utcnow(), utcnow()))

    async def note_progress(self, live_shards: Collection[int]) -> None:
        now = utcnow()
        heard_until = {
            shard: max(now - UNNOTICED, self._session_starts[shard])
            for shard in self._caught_up.intersection(live_shards)
        }
        await self._host.idle()
        for shard, time in heard_until.items():
            await self._note(shard, time)

    async def _note(self, shard: int, heard_until: datetime) -> None:
        with suppress(StoreFullError):
            await retry(partial(self._host.notes.set, self._note_name(shard), heard_until.timestamp()))

    def _note_name(self, shard: int) -> str:
        assert self._client.user
        return f"{self._client.user.id} heard shard {shard}"
