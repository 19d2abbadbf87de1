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


def entrance(guild: discord.Guild) -> discord.TextChannel | None:
    """Where the bot can greet: the channel for welcomes, or else the first in which everyone talks."""

    def merits(channel: discord.TextChannel) -> tuple[bool, ...]:
        everyone = channels.permissions(channel, guild.default_role)
        is_for_chat = not channel.is_news() and channel != guild.rules_channel
        return channel == guild.system_channel, everyone.view_channel, everyone.send_messages, is_for_chat

    writable = (channel for channel in guild.text_channels if channels.permissions(channel).send_messages)
    return max(writable, key=merits, default=None)


async def as_open_as(channel: discord.abc.GuildChannel) -> list[Learnable]:
    """The channels that are open to every role through which ordinary people read this one.

    Moderators' roles are left out. They are held on top of a member's role, so they may open less or more.
    """
    views = []
    for role in channel.guild.roles:
        allowed = channels.permissions(channel, role)
        if allowed.view_channel and not (allowed.manage_messages or role.is_bot_managed()):
            views.append(open_to(role))
            await asyncio.sleep(0)  # A server can have 250 roles and 500 channels.
    if not views:
        return []
    shared = set(views[0]).intersection(*views)
    return [one for one in views[0] if one in shared]
