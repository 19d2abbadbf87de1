"""Reading a channel's or a thread's history."""

from collections.abc import AsyncIterator
from functools import partial

import discord

from backtalk_adapters.discord import channels, pacing
from backtalk_adapters.discord.channels import ServerChannel
from backtalk_adapters.discord.failures import GoneError, explained, retry_outages
from backtalk_adapters.discord.ids import snowflake

PAGE = 100
"""The most messages that Discord gives at a time."""


def require_access(channel: ServerChannel) -> None:
    """Without it Discord may say that there are no messages."""
    is_voice = isinstance(channel, discord.VoiceChannel | discord.StageChannel)
    channels.require(channel, *["connect"] * is_voice, "read_message_history")


async def message(channel: ServerChannel, message_id: str) -> discord.Message:
    if not (isinstance(channel, discord.abc.Messageable) and (id := snowflake(message_id))):
        raise GoneError("That is not a message of this channel.")
    require_access(channel)
    with explained():
        return await channel.fetch_message(id)


async def pages(channel: ServerChannel, before: int | None = None) -> AsyncIterator[list[discord.Message]]:
    """History from the newest back. No page is empty, and a short one ends at the very first message."""
    if not isinstance(channel, discord.abc.Messageable):  # A forum holds only threads.
        return
    require_access(channel)
    while page := await retry_outages(partial(_page, channel, before)):
        yield page
        if len(page) < PAGE:
            return
        before = page[-1].id


async def _page(channel: discord.abc.Messageable, before: int | None) -> list[discord.Message]:
    start = discord.Object(before) if before else None
    with pacing.background(), explained():
        return [message async for message in channel.history(limit=PAGE, before=start)]
