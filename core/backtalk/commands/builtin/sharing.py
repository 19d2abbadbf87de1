"""The `source` setting: one channel talks from what another has learned, once that one has been told."""

from contextlib import suppress

from backtalk.adapter import Reply
from backtalk.commands.builtin.rights import ways_out
from backtalk.commands.builtin.scopes import label
from backtalk.commands.context import Context
from backtalk.commands.declaration import command
from backtalk.errors import BacktalkError
from backtalk.events import Channel
from backtalk.room import Room
from backtalk.rules import sharing
from backtalk.rules.setting import NOTHING
from backtalk.rules.settings import DEFAULT
from backtalk.text.counting import counted


async def set_source(ctx: Context, typed: str) -> str:
    directory = ctx.runtime.store.directory
    source = ctx.room if typed.lower() in (DEFAULT, *NOTHING, "this channel") else await _found(ctx, typed)
    if source.book is ctx.room.book:
        await sharing.end(directory, ctx.room.book)
        hint = f" {ctx.prefix}unshare stops others doing so." if ctx.room.is_shared else ""
        return f"I talk from this channel's own messages.{hint}"
    if not await ctx.adapter.is_moderator(source.channel, ctx.author):
        raise BacktalkError("That takes someone who moderates both channels.")
    if obstacle := sharing.obstacle(ctx.room.book, source.book):
        raise BacktalkError(obstacle)
    if not source.id:
        raise BacktalkError(f"I have learned nothing in that channel: say {ctx.prefix}learn on there first.")
    here, there = label(ctx, ctx.channel), label(ctx, source.channel)
    await ctx.confirm(
        f"Everyone who can read {here} will hear remixes of what is said in {there}, even people who cannot "
        "read that. I will post a notice there."
    )
    prefix = source.settings.prefix
    notice = (
        f"From now on I also remix this channel's messages in {here}, for everyone who can read that. "
        f"{ways_out(prefix)} A moderator here can end it with {prefix}unshare."
    )
    try:
        await ctx.adapter.announce(Reply(channel=source.channel, text=notice))
    except BacktalkError as problem:
        raise BacktalkError(
            f"I could not post the notice in {there}, so nothing has changed. {problem}"
        ) from None
    await sharing.begin(directory, ctx.room.book, source.book)
    return f"source is now {there}."


@command(moderator=True, private=True, erases=False, overridable=True, timeout=None)
async def unshare(ctx: Context) -> str:
    """Stop other channels from talking from this one."""
    others = ctx.room.book.rules.shared_with
    await sharing.end_all(ctx.runtime.store.directory, ctx.room.book)
    for key in others:
        notice = "A moderator of this channel's source has ended the sharing, so I talk from this one again."
        with suppress(BacktalkError):
            await ctx.adapter.send(Reply(channel=(await ctx.bot.room(Channel(key=key))).channel, text=notice))
    return (
        f"Stopped sharing with {counted(len(others), 'channel')}."
        if others
        else "This channel is not shared."
    )


async def _found(ctx: Context, typed: str) -> Room:
    channel = await ctx.adapter.find_channel(ctx.channel, typed)
    if channel is None:
        raise BacktalkError("I am in no such channel here: give its name, its id or a link to it.")
    return await ctx.bot.room(channel)
