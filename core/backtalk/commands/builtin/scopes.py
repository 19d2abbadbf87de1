"""The channels that a moderator's command covers, and how an answer names them."""

from collections.abc import Mapping, Sequence
from typing import Literal

from backtalk.commands.context import Context
from backtalk.events import Channel
from backtalk.room import Room
from backtalk.text.counting import counted

Scope = Literal["server"] | None
"""As a command's last parameter, the word that makes it cover the whole server."""

MOST_LISTED = 40
MOST_NAMED = 25


async def rooms_in(ctx: Context, scope: Scope) -> list[Room]:
    return await ctx.bot.rooms_of_server(ctx.channel) if await ctx.is_server_wide(scope) else [ctx.room]


def label(ctx: Context, channel: Channel) -> str:
    return ctx.room.blocked.mask(f"#{channel.name[:32]}" if channel.name else channel.id[:80])


def labels(ctx: Context, channels: Sequence[Channel]) -> str:
    """Some channels, as a sentence lists them."""
    names = [label(ctx, channel) for channel in channels[:MOST_NAMED]]
    *others, last = names + [counted(len(channels) - len(names), "other")] * (len(channels) > len(names))
    return f"{', '.join(others)} and {last}" if others else last


async def tally(ctx: Context, counts: Mapping[Channel, int]) -> str:
    """A count for each channel, largest first. A private channel is named only in private."""
    public = {ctx.channel.key, *(one.key for one in await ctx.adapter.public_channels(ctx.channel.server))}
    ranked = sorted(((count, one) for one, count in counts.items() if count), key=lambda pair: -pair[0])
    parts = [
        f"{label(ctx, one) if ctx.is_private or one.key in public else 'a private channel'} ({count:,})"
        for count, one in ranked[:MOST_LISTED]
    ]
    if others := ranked[MOST_LISTED:]:
        parts.append(f"{counted(len(others), 'other')} ({sum(count for count, _ in others):,})")
    return ", ".join(parts)
