"""The `source` setting: one channel talks from what others have learned, once they have been told."""

from collections.abc import Sequence
from contextlib import suppress

from backtalk.adapter import Reply
from backtalk.commands.builtin.rights import ways_out
from backtalk.commands.builtin.scopes import label, labels
from backtalk.commands.context import Context
from backtalk.commands.declaration import command
from backtalk.errors import BacktalkError
from backtalk.events import Channel
from backtalk.room import Room
from backtalk.rules import sharing
from backtalk.rules.setting import NOTHING
from backtalk.rules.settings import DEFAULT
from backtalk.text.counting import counted
from backtalk.text.lists import read_list

MOST_SOURCES = 100
LONGEST_NAME = 8
"""In words, for a name among others. By itself, a name can be of any length."""
NO_SUCH = "I am in no such channel here: give its name, its id or a link to it."


async def set_source(ctx: Context, typed: str) -> str:
    """Replace the channel's sources. Those that it already has need no new consent or notice."""
    room = ctx.room
    sources = [room] if typed.lower() in (DEFAULT, *NOTHING, "this channel") else await _found(ctx, typed)
    present = {one.entry for one in (room, *room.sources)}
    new = [source for source in sources if source.entry not in present]
    for source in new:
        if refusal := await _refusal(ctx, source):
            raise BacktalkError(f"{label(ctx, source.channel)}: {refusal}" if len(sources) > 1 else refusal)
    untold = await _give_notice(ctx, new) if new else {}
    if untold:
        where, problem = labels(ctx, [source.channel for source in untold]), next(iter(untold.values()))
        if len(untold) == len(new):
            raise BacktalkError(f"I could not post the notice in {where}, so nothing has changed. {problem}")
    told = [source.entry for source in sources if source not in untold]
    await sharing.talk_from(ctx.runtime.store.directory, room.entry, told)
    if not room.other_sources:
        hint = f" {ctx.prefix}unshare stops others doing so." if room.is_shared else ""
        return f"I talk from this channel's own messages.{hint}"
    left_out = f" I left out {where}, where I could not post the notice. {problem}" if untold else ""
    return f"source is now {labels(ctx, [source.channel for source in room.sources])}.{left_out}"


async def _refusal(ctx: Context, source: Room) -> str:
    if not await ctx.adapter.is_moderator(source.channel, ctx.author):
        return "That takes someone who moderates both channels."
    if obstacle := sharing.obstacle(ctx.room.entry, source.entry):
        return obstacle
    return (
        "" if source.id else f"I have learned nothing in that channel: say {ctx.prefix}learn on there first."
    )


async def _give_notice(ctx: Context, sources: Sequence[Room]) -> dict[Room, BacktalkError]:
    """Once the moderator has confirmed, tell each source. Return those that could not be told, and why."""
    here = label(ctx, ctx.channel)
    await ctx.confirm(
        f"Everyone who can read {here} will hear remixes of what is said in "
        f"{labels(ctx, [source.channel for source in sources])}, even people who cannot read that. "
        "I will post a notice there."
    )
    untold = {}
    for source in sources:
        prefix = source.settings.prefix
        notice = (
            f"From now on I also remix this channel's messages in {here}, for everyone who can read that. "
            f"{ways_out(prefix)} A moderator here can end it with {prefix}unshare."
        )
        try:
            await ctx.adapter.announce(Reply(channel=source.channel, text=notice, important=True))
        except BacktalkError as problem:
            untold[source] = problem
    return untold


@command(moderator=True, private=True, erases=False, overridable=True, timeout=None)
async def unshare(ctx: Context) -> str:
    """Stop other channels from talking from this one."""
    others = ctx.room.entry.rules.shared_with
    await sharing.end_all(ctx.runtime.store.directory, ctx.room.entry)
    await ctx.runtime.store.connection.synced()
    notice = f"A moderator of {label(ctx, ctx.channel)} has ended the sharing, so I no longer talk from it."
    for key in others:
        with suppress(BacktalkError):
            await ctx.adapter.send(Reply(channel=(await ctx.bot.room(Channel(key=key))).channel, text=notice))
    return (
        f"Stopped sharing with {counted(len(others), 'channel')}."
        if others
        else "This channel is not shared."
    )


async def _found(ctx: Context, typed: str) -> list[Room]:
    """The channels that some text names, with commas or spaces between. A name can hold either too."""
    if whole := await _named(ctx, typed):
        return [whole]
    rooms: list[Room] = []
    for words in map(str.split, read_list(typed)):
        while words:
            if len(rooms) == MOST_SOURCES:
                raise BacktalkError(f"A channel can have up to {MOST_SOURCES} sources.")
            if rooms and words[0].lower() == "and":
                words = words[1:] or words
            if not (found := await _named_first(ctx, words)):
                raise BacktalkError(f"After {label(ctx, rooms[-1].channel)}: {NO_SUCH}" if rooms else NO_SUCH)
            room, words = found
            rooms.append(room)
    if not rooms:
        raise BacktalkError(NO_SUCH)
    return list({room.entry: room for room in rooms}.values())


async def _named_first(ctx: Context, words: list[str]) -> tuple[Room, list[str]] | None:
    """The channel with the longest name that some words begin with, and the rest of them."""
    for length in range(min(len(words), LONGEST_NAME), 0, -1):
        if room := await _named(ctx, " ".join(words[:length])):
            return room, words[length:]
    return None


async def _named(ctx: Context, text: str) -> Room | None:
    if not (channel := await ctx.adapter.find_channel(ctx.channel, text)):
        return None
    room = await ctx.bot.room(channel)
    # In the terminal any text is a channel, so there several words are one name only if that is stored.
    return None if ctx.adapter.local and not room.id and (" " in text or "," in text) else room
