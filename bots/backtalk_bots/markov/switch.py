"""Turning learning on and off. Nobody is learned from without being told."""

import asyncio
from collections.abc import Sequence
from typing import Literal

from backtalk import BacktalkError, Channel, Context, Invoked, Reply, Room, Scope, command, counted, ways_out


@command(moderator=True, private=True, erases=False, timeout=None)
async def learn(ctx: Context, state: Literal["on", "off"], scope: Scope = None) -> str:
    """Start or stop learning here. Stopping keeps what I know.

    With server, on covers the channels that everyone can read now, or else offers those that are as open
    as this one. Off covers them all.
    """
    if state == "on" and ctx.channel.platform != ctx.adapter.platform:
        raise BacktalkError("Say that in the channel itself, so that the people there see my notice.")
    if await ctx.is_server_wide(scope):
        return await (_start_everywhere(ctx) if state == "on" else _stop_everywhere(ctx))
    if state == "on":
        await _start_here(ctx)
        return ""
    await ctx.room.set_learning(False)
    return f"Learning is off. I keep what I know; {ctx.prefix}forget erases it."


async def _start_here(ctx: Context) -> None:
    room = ctx.room
    # A thread's switch is its parent's, so that is where the notice counts.
    asked = ctx.event.id if isinstance(ctx.event, Invoked) and not ctx.channel.thread else ""
    try:
        await _announce(ctx, room, asked)
    except BacktalkError as problem:
        where = "this thread's channel" if ctx.channel.thread else "this channel"
        raise BacktalkError(
            f"Learning needs a notice in {where}, so nothing has changed. {problem}"
        ) from None
    await room.set_learning(True, ctx.time)
    if ctx.channel.thread:
        await ctx.reply(_notice(room), private=False)


async def _start_everywhere(ctx: Context) -> str:
    """Public channels need no question. On some servers members read nothing without a role, though."""
    public = await ctx.adapter.public_channels(ctx.channel.server)
    rooms, restricted = [await ctx.bot.room(one) for one in public], await _restricted(ctx, public)
    if not (rooms or restricted):
        raise BacktalkError("I see no channel that everyone can read, so say that in one that members can.")
    has_started, hint = await _start_all(ctx, rooms), ""
    offered = [room for room in restricted if not room.learning]
    if offered and has_started and not ctx.asked:
        hint = f" Say it again to add {counted(len(offered), 'channel')} that only some people can read."
    else:
        if offered:
            await ctx.confirm(
                f"Not everyone can read {_listed(ctx, offered)}. This starts learning there, with a notice."
            )
        await _start_all(ctx, offered)
        rooms += restricted
    learning = sum(room.learning for room in rooms)
    left_out = f" I left out {len(rooms) - learning:,} where I could not post the notice."
    return f"Learning is on in {counted(learning, 'channel')}.{left_out * (learning < len(rooms))}{hint}"


async def _restricted(ctx: Context, public: Sequence[Channel]) -> list[Room]:
    """If this channel is not public, the rooms that are meant for the same people."""
    public_keys = {channel.key for channel in public}
    channels = [] if ctx.channel.key in public_keys else await ctx.adapter.channels_as_open_as(ctx.channel)
    return [await ctx.bot.room(channel) for channel in channels if channel.key not in public_keys]


async def _start_all(ctx: Context, rooms: Sequence[Room]) -> bool:
    """Start wherever the notice can be posted, and say whether that changed anything."""
    waiting = [room for room in rooms if not room.learning]
    for room in waiting:
        try:
            await _announce(ctx, room)
        except BacktalkError:
            continue
        await room.set_learning(True, ctx.time)
    return any(room.learning for room in waiting)


async def _announce(ctx: Context, room: Room, asked: str = "") -> None:
    await ctx.adapter.announce(Reply(channel=room.channel, text=_notice(room), to=asked))


async def _stop_everywhere(ctx: Context) -> str:
    rooms = await ctx.bot.rooms_of_server(ctx.channel)
    await asyncio.gather(*(room.set_learning(False) for room in rooms))  # Each waits for the disk.
    return "Learning is off across the server. I keep what I know."


def _listed(ctx: Context, rooms: Sequence[Room]) -> str:
    return ctx.room.blocked.mask(", ".join(f"#{room.channel.name}" for room in rooms))


def _notice(room: Room) -> str:
    warning = " My store is not end-to-end encrypted, unlike this room." if room.channel.encrypted else ""
    where = "here and where the channel is shared" if room.is_shared else "here and nowhere else"
    prefix = room.settings.prefix
    return (
        "Learning is on. From now on I store the text, author and time of this channel's messages, and remix "
        f"them {where}.{warning} {ways_out(prefix)} I speak when asked; a moderator can have me join in "
        f"with {prefix}set chance 2%."
    )
