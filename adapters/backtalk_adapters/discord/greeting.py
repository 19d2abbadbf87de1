"""Having the bot introduce itself, once each time that it joins a server."""

from datetime import timedelta
from functools import partial

import discord
from discord.utils import utcnow

from backtalk.adapter import Host
from backtalk.events import Joined
from backtalk.retrying import retry
from backtalk_adapters.discord import audience
from backtalk_adapters.discord.translation import channel_of

NEW_FOR = timedelta(days=1)
"""It may have been added while it was down, or be given a channel only later."""


def note_name(bot: int, server: int) -> str:
    return f"{bot} greeted {server}"


async def greet_if_new(host: Host, guild: discord.Guild) -> None:
    joined = guild.me and guild.me.joined_at
    if not joined or utcnow() - joined > NEW_FOR or not (channel := audience.entrance(guild)):
        return
    name = note_name(guild.me.id, guild.id)
    if await retry(partial(host.notes.get, name)) != joined.timestamp():
        await retry(partial(host.notes.set, name, joined.timestamp()))
        host.submit(Joined(channel=channel_of(channel), invited=True))
