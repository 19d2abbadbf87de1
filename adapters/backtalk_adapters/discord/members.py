"""People joining, leaving and being banned. Discord reports these for a server, and events need a channel."""

from functools import partial

import discord
from discord.utils import utcnow

from backtalk.adapter import Host
from backtalk.events import Banned, MemberJoined, MemberLeft
from backtalk.retrying import retry
from backtalk_adapters.discord import audience, channels
from backtalk_adapters.discord.translation import channel_of, user_of

Person = discord.User | discord.Member


def submit_passage(
    host: Host, kind: type[MemberJoined | MemberLeft], guild: discord.Guild, person: Person
) -> None:
    """Report a join or a departure once, in a channel that newcomers are meant to read."""
    entrance = audience.entrance(guild)
    if entrance is None or person == guild.me:
        return
    if entrance == guild.system_channel or channels.permissions(entrance, guild.default_role).view_channel:
        host.submit(kind(channel=channel_of(entrance), user=user_of(person)))


async def submit_ban(host: Host, guild: discord.Guild, person: Person) -> None:
    """Report a ban in each of the server's stored channels."""
    if person != guild.me:
        user, time = user_of(person), utcnow()
        stored = await retry(partial(host.channels, str(guild.id)))
        await host.deliver([Banned(channel=channel, user=user, time=time) for channel in stored])
