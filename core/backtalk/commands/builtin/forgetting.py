"""`forget`, in all its forms. A moderator is first told how much would go."""

from collections.abc import Sequence
from datetime import timedelta

from backtalk.commands.builtin import rights, tracing
from backtalk.commands.builtin.scopes import Scope, labels, rooms_in, tally
from backtalk.commands.context import Context
from backtalk.commands.declaration import command
from backtalk.errors import BacktalkError, UsageError
from backtalk.events import User
from backtalk.grammar.parameters import Rest
from backtalk.privacy.selection import Selection
from backtalk.room import Room
from backtalk.text.counting import counted
from backtalk.text.lists import read_list
from backtalk.text.wordlist import listed_form

NOT_YOURS = "Only a moderator can erase other people's messages. {prefix}forget me erases your own."
LONGEST_WORD = 200
MOST_WORDS = 50
MOST_NAMED = 10


@command(moderator=True, private=True, bare="all", refusal=NOT_YOURS, timeout=None)
async def forget(ctx: Context) -> str:
    """Erase all that I have learned in this channel, and keep its settings."""
    if ctx.reply_to and not ctx.asked and "all" not in ctx.text.lower():
        raise BacktalkError(
            f"To erase that message, or what my sentence came from, reply with {ctx.prefix}forget that. "
            f"{ctx.prefix}forget all erases the whole channel."
        )
    count = await ctx.room.size()
    if not count:
        return f"There is nothing to erase here.{_source_hint(ctx)}"
    await ctx.confirm(f"This erases all that I have learned in {_here(ctx)}: {counted(count, 'message')}.")
    return f"Erased {counted(await ctx.room.wipe(ctx.time, by=ctx.author.id), 'message')}.{_source_hint(ctx)}"


forget.subcommand(name="me", moderator=False, privacy=True, erases=True, late=True)(rights.forget_me)
forget.subcommand(name="that", refusal=NOT_YOURS, menu="Forget that")(tracing.forget_that)


@forget.subcommand(refusal=NOT_YOURS, replied="user")
async def user(ctx: Context, user: list[User], scope: Scope = None) -> str:
    """Erase the messages of some people, or of the one that you reply to."""
    who = ", ".join(map(ctx.name_of, user)) if len(user) <= MOST_NAMED else f"those {len(user)} people"
    return await _erase(ctx, scope, f"by {who}", *(Selection(author=id) for id in {one.id for one in user}))


@forget.subcommand(refusal=NOT_YOURS)
async def word(ctx: Context, word: Rest, scope: Scope = None) -> str:
    """Erase the messages that hold any of some words or phrases, with commas between.

    A phrase in quotation marks keeps its commas. * at either end stands for any letters.
    """
    words = tuple(dict.fromkeys(map(listed_form, read_list(word))))
    if not words or not all(0 < len(one) <= LONGEST_WORD for one in words):
        raise UsageError(f"Each WORD should be 1 to {LONGEST_WORD} characters.")
    if len(words) > MOST_WORDS:
        raise UsageError(f"I take up to {MOST_WORDS} words at once.")
    which = "with that word" if len(words) == 1 else f"with any of those {len(words)} words"
    matched = ", ".join(f"“{one}”" if "," in one else one for one in words)
    return await _erase(ctx, scope, which, Selection(word=words), spoiler=f"I match: {matched}")


@forget.subcommand(refusal=NOT_YOURS)
async def last(ctx: Context, span: timedelta, scope: Scope = None) -> str:
    """Erase the latest messages, such as those of the last 10m."""
    asked = ctx.asked.time if ctx.asked else ctx.time  # The wait for confirmation must not shift the span.
    return await _erase(ctx, scope, "from that time", Selection(since=(asked - span).timestamp()))


async def _erase(ctx: Context, scope: Scope, which: str, *selections: Selection, spoiler: str = "") -> str:
    """If nothing is held, there is nothing to confirm. It is still erased, to keep it from being learned."""
    rooms = await rooms_in(ctx, scope)
    if not ctx.asked:
        await _confirm_any(ctx, scope, rooms, which, selections, spoiler)
    messages, channels = await ctx.runtime.store.erasure.erase(
        [room.channel for room in rooms],
        *selections,
        at=ctx.time,
        by=ctx.author.id,
        across=ctx.channel if scope else None,
    )
    hint = "" if scope else _source_hint(ctx)
    if ctx.asked or messages:
        where = f" from {counted(channels, 'channel')}" if scope else ""
        return f"Erased {counted(messages, 'message')}{where}.{hint}"
    barred = "" if selections[0].word else ", and will learn none from before now"
    return f"I hold no messages {which} {'on this server' if scope else 'here'}{barred}.{hint}"


async def _confirm_any(
    ctx: Context,
    scope: Scope,
    rooms: Sequence[Room],
    which: str,
    selections: Sequence[Selection],
    spoiler: str,
) -> None:
    """Ask first, if any message or timer would go."""
    counts = {room.channel: sum([await one.count(room.chain) for one in selections]) for room in rooms}
    timers = sum(
        [len(await room.alarms.where(lambda one: any(map(one.is_in, selections)))) for room in rooms]
    )
    if messages := sum(counts.values()):
        where = f"across the server: {await tally(ctx, counts)}" if scope else f"in {_here(ctx)}"
    elif timers:
        where = "across the server" if scope else f"in {_here(ctx)}"
    else:
        return
    held = counted(messages, "message") + (f" and {counted(timers, 'timer')}" if timers else "")
    await ctx.confirm(f"This erases {held} {which} {where}.", spoiler=spoiler)


def _source_hint(ctx: Context) -> str:
    others = [source.channel for source in ctx.room.other_sources]
    return f" I talk from {labels(ctx, others)}, so say it there too." if others else ""


def _here(ctx: Context) -> str:
    return "the parent channel and all its public threads" if ctx.channel.thread else "this channel"
