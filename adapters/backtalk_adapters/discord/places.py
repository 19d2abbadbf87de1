"""Finding channels and threads, and reading their history."""

from collections.abc import AsyncIterator
from functools import partial

import discord

from backtalk.events import Channel
from backtalk_adapters.discord.failures import DeniedError, GoneError, explained, patiently
from backtalk_adapters.discord.translation import Place, snowflake

PAGE = 100
"""The most messages that Discord gives at a time."""


async def find(client: discord.Client, place_id: int) -> Place:
    """Archived threads are not in the cache."""
    cached = client.get_channel(place_id)
    return cached if isinstance(cached, Place) else await fetch(client, place_id)


async def fetch(client: discord.Client, place_id: int) -> Place:
    with explained():
        place = await client.fetch_channel(place_id)
    if not isinstance(place, Place):
        raise GoneError("That is not a channel of a server.")
    return place


async def locate(client: discord.Client, channel: Channel) -> Place:
    place_id = snowflake(channel.thread or channel.id)
    if place_id is None:
        raise GoneError("That is not a Discord channel.")
    return await find(client, place_id)


def permissions(place: Place, member: discord.Member | None = None) -> discord.Permissions:
    """What a member, or else the bot, may do. It is nothing while the server is in an outage."""
    member = member or place.guild.me
    if place.guild.unavailable or member is None or (isinstance(place, discord.Thread) and not place.parent):
        return discord.Permissions.none()
    return place.permissions_for(member)


async def pages(place: Place, before: int | None = None) -> AsyncIterator[list[discord.Message]]:
    """History from the newest back. No page is empty, and a short one ends at the very first message."""
    if not isinstance(place, discord.abc.Messageable):  # A forum holds only threads.
        return
    if not permissions(place).read_message_history:  # Discord would say that there are no messages.
        raise DeniedError("I need the Read Message History permission in this channel.")
    while page := await patiently(partial(_page, place, before)):
        yield page
        if len(page) < PAGE:
            return
        before = page[-1].id


async def _page(place: discord.abc.Messageable, before: int | None) -> list[discord.Message]:
    start = discord.Object(before) if before else None
    with explained():
        return [message async for message in place.history(limit=PAGE, before=start)]
