"""`forget`, in all its forms. A moderator is first told how much would go."""

from datetime import timedelta

from backtalk import Context, Rest, Selection, UsageError, User, command, counted, plain_form
from backtalk_bots.markov.rights import forget_asker
from backtalk_bots.markov.wording import name_of

NOT_YOURS = "Only a moderator can erase other people's messages. {prefix}forget me erases your own."


@command(moderator=True, private=True, bare="all", refusal=NOT_YOURS, timeout=None)
async def forget(ctx: Context) -> str:
    """Erase all that I have learned in this channel, and keep its settings."""
    count = await ctx.room.chain.size()
    if not count:
        return "There is nothing to erase here."
    await ctx.confirm(f"This erases all that I have learned in {_place(ctx)}: {counted(count, 'message')}.")
    return _erased(await ctx.room.store.chores.wipe(ctx.room, ctx.time, by=ctx.author.id))


@forget.subcommand(moderator=False, privacy=True)
async def me(ctx: Context) -> str:
    """Erase your messages from every channel."""
    return await forget_asker(ctx)


@forget.subcommand(refusal=NOT_YOURS)
async def user(ctx: Context, user: User) -> str:
    """Erase one person's messages in this channel."""
    return await _erase(ctx, Selection(author=user.id), f"by {name_of(ctx, user)}")


@forget.subcommand(refusal=NOT_YOURS)
async def word(ctx: Context, word: Rest) -> str:
    """Erase the messages in this channel that hold a word or phrase."""
    if not plain_form(word):
        raise UsageError("WORD is missing.")
    return await _erase(ctx, Selection(word=plain_form(word)), "with that word")


@forget.subcommand(refusal=NOT_YOURS)
async def last(ctx: Context, span: timedelta) -> str:
    """Erase this channel's latest messages, such as those of the last 10m."""
    asked = ctx.asked.time if ctx.asked else ctx.time  # The wait for confirmation must not shift the span.
    return await _erase(ctx, Selection(since=(asked - span).timestamp()), "from that time")


async def _erase(ctx: Context, selection: Selection, which: str) -> str:
    if not ctx.asked:
        count = await selection.count(ctx.room.chain)
        if not count:
            return f"I hold no messages {which} here."
        await ctx.confirm(f"This erases {counted(count, 'message')} {which} in {_place(ctx)}.")
    return _erased(await ctx.room.store.chores.erase(ctx.room, selection, ctx.time, by=ctx.author.id))


def _place(ctx: Context) -> str:
    return "the parent channel and all its public threads" if ctx.channel.thread else "this channel"


def _erased(count: int) -> str:
    return f"Erased {counted(count, 'message')}."
