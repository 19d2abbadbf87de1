"""Who can read a server's channels."""

import asyncio

import discord

from backtalk_adapters.discord import channels

Learnable = discord.TextChannel | discord.ForumChannel


def open_to(role: discord.Role) -> list[Learnable]:
    """The text channels and forums that both a role and the bot can view."""
    return [
        channel
        for channel in role.guild.channels
        if isinstance(channel, Learnable)
        and channels.permissions(channel, role).view_channel
        and channels.is_visible(channel)
    ]


async def as_open_as(channel: discord.abc.GuildChannel) -> list[Learnable]:
    """What is open to the role that sees least, of those that see a channel: as a rule, plain members'."""
    seen = []
    for role in channel.guild.roles:
        is_for_members = not (role.is_bot_managed() or role.permissions.administrator)
        if is_for_members and channels.permissions(channel, role).view_channel:
            seen.append(open_to(role))
            await asyncio.sleep(0)  # A server can have 250 roles and 500 channels.
    return min(seen, key=len, default=[])
