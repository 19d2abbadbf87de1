"""Turning learning on and off. Nobody is learned from without being told."""

from contextlib import suppress
from typing import Literal

from backtalk import BacktalkError, Channel, Context, Reply, Room, Scope, command, counted, ways_out


@command(moderator=True, private=True, erases=False, timeout=None)
async def learn(ctx: Context, state: Literal["on", "off"], scope: Scope = None) -> str:
    """Start or stop learning here. Stopping keeps what I know.

    With server, on covers the channels that everyone can read now, and off covers them all.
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
    room, was_on = ctx.room, ctx.room.learning
    await room.set_learning(True, ctx.time)
    try:
        await ctx.reply(_notice(room), private=False)
    except BaseException:
        await room.set_learning(was_on)
        raise
    if ctx.channel.thread:  # The switch is the parent's, so people there are told too.
        await _post_notice(ctx, room)


async def _start_everywhere(ctx: Context) -> str:
    started = [await _start(ctx, one) for one in await ctx.adapter.public_channels(ctx.channel.server)]
    summary = f"Learning is on in {counted(sum(started), 'channel')}."
    if all(started):
        return summary
    return f"{summary} I left out {started.count(False):,} where I could not post the notice."


async def _start(ctx: Context, channel: Channel) -> bool:
    room = await ctx.bot.room(channel)
    if await _post_notice(ctx, room):
        await room.set_learning(True, ctx.time)
    return room.learning


async def _stop_everywhere(ctx: Context) -> str:
    for room in await ctx.bot.rooms_of_server(ctx.channel):
        await room.set_learning(False)
    return "Learning is off across the server. I keep what I know."


async def _post_notice(ctx: Context, room: Room) -> bool:
    with suppress(BacktalkError):
        await ctx.adapter.send(Reply(channel=room.channel, text=_notice(room)))
        return True
    return False


def _notice(room: Room) -> str:
    warning = " My store is not end-to-end encrypted, unlike this room." if room.channel.encrypted else ""
    where = "here and where the channel is shared" if room.is_shared else "here and nowhere else"
    prefix = room.settings.prefix
    return (
        "Learning is on. From now on I store the text, author and time of this channel's messages, and remix "
        f"them {where}.{warning} {ways_out(prefix)} I speak when asked; a moderator can have me join in "
        f"with {prefix}set chance 2%."
    )
