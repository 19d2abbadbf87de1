"""Having the bot introduce itself, once each time that it joins a server."""

from datetime import timedelta
from functools import partial

import discord
from discord.utils import utcnow

from backtalk.adapter import Host
from backtalk.events import Joined
from backtalk.retrying import retry
from backtalk_adapters.discord import channels
from backtalk_adapters.discord.translation import channel_of

NEW_FOR = timedelta(days=1)
"""It may have been added while it was down, or be given a channel only later."""


def note_name(bot: int, server: int) -> str:
    return f"{bot} greeted {server}"


async def greet_if_new(host: Host, guild: discord.Guild) -> None:
    joined = guild.me and guild.me.joined_at
    if not joined or utcnow() - joined > NEW_FOR or not (channel := _best_channel(guild)):
        return
    name = note_name(guild.me.id, guild.id)
    if await retry(partial(host.notes.get, name)) != joined.timestamp():
        await retry(partial(host.notes.set, name, joined.timestamp()))
        host.submit(Joined(channel=channel_of(channel), invited=True))


def _best_channel(guild: discord.Guild) -> discord.TextChannel | None:
    """The one for welcomes, or else the first in which people talk, rather than the rules."""
    return max(
        (channel for channel in guild.text_channels if channels.permissions(channel).send_messages),
        key=lambda channel: (
            channel == guild.system_channel,
            channels.permissions(channel, guild.default_role).send_messages,
            not channel.is_news() and channel != guild.rules_channel,
        ),
        default=None,
    )
