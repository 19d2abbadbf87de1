"""Taking back what was taught: everyone's own rights, and a moderator's erasures."""

from datetime import timedelta

from backtalk import BacktalkError, Context, Rest, Selection, UsageError, User, command
from backtalk.text.wordlist import plain_form
from backtalk_bots.markov.wording import counted, ways_out

NOT_YOURS = "Only a moderator can erase other people's messages. {prefix}forget me erases your own."


@command(privacy=True, private=True)
async def privacy(ctx: Context) -> str:
    """Explain what I store, and how to erase it."""
    contact = ctx.room.store.config.contact
    return (
        "Where a moderator has turned learning on, I store the text of messages, with their ids, times "
        "and authors, and remix them in that channel alone. I never store direct messages, quotes, code blocks or "
        f"spoilers. Edit or delete a message and I do the same. {ways_out(ctx.prefix)} "
        + (
            f"The operator's contact: {contact}"
            if contact
            else "The operator has left no contact: ask a moderator."
        )
    )


@command(moderator=True, private=True, bare="all", refusal=NOT_YOURS, timeout=None)
async def forget(ctx: Context) -> str:
    """Erase all that I have learned in this channel, and keep its settings."""
    count = await ctx.room.chain.size()
    if not count:
        return "There is nothing to erase here."
    whose = "the parent channel, whose chain this thread shares" if ctx.channel.thread else "this channel"
    await ctx.confirm(f"This erases all that I have learned in {whose}: {counted(count, 'message')}.")
    return _erased(await ctx.room.store.chores.wipe(ctx.room, ctx.time, by=ctx.author.id))


@forget.subcommand(moderator=False, privacy=True)
async def me(ctx: Context) -> str:
    """Erase your messages from every channel."""
    return await _forget_author(ctx, opt_out=False)


@forget.subcommand(refusal=NOT_YOURS)
async def user(ctx: Context, user: User) -> str:
    """Erase one person's messages in this channel."""
    return await _erase(ctx, Selection(author=user.id), f"by {ctx.room.blocked.mask(str(user))}")


@forget.subcommand(refusal=NOT_YOURS)
async def word(ctx: Context, word: Rest) -> str:
    """Erase the messages in this channel that hold a word."""
    if not plain_form(word):
        raise UsageError("WORD is missing.")
    return await _erase(ctx, Selection(word=plain_form(word)), "with that word")


@forget.subcommand(refusal=NOT_YOURS)
async def last(ctx: Context, span: timedelta) -> str:
    """Erase this channel's latest messages, such as those of the last 10m."""
    asked = ctx.asked.time if ctx.asked else ctx.time
    return await _erase(ctx, Selection(since=(asked - span).timestamp()), "from that time")


@command(privacy=True, private=True, timeout=None)
async def optout(ctx: Context) -> str:
    """Erase your messages from every channel, and stop learning from you."""
    erased = await _forget_author(ctx, opt_out=True)
    return f"{erased} I will not learn from you unless you say {ctx.prefix}optin."


@command(privacy=True, private=True)
async def optin(ctx: Context) -> str:
    """Learn from you again."""
    if not await ctx.room.consent.has_opted_out(ctx.author.id):
        return "You have not opted out, so nothing changes."
    await ctx.room.store.chores.opt_in(ctx.channel.platform, ctx.author.id, ctx.time)
    return "I will learn from what you say from now on, where learning is on."


async def _forget_author(ctx: Context, *, opt_out: bool) -> str:
    chores = ctx.room.store.chores
    messages, channels = await chores.forget(ctx.channel.platform, ctx.author.id, ctx.time, opt_out=opt_out)
    return f"Erased {counted(messages, 'message')} of yours from {counted(channels, 'channel')}."


async def _erase(ctx: Context, selection: Selection, which: str) -> str:
    if not ctx.asked:
        count = await selection.count(ctx.room.chain)
        if not count:
            raise BacktalkError(f"I hold no messages {which} here.")
        await ctx.confirm(f"This erases {counted(count, 'message')} {which}.")
    return _erased(await ctx.room.store.chores.erase(ctx.room, selection, ctx.time, by=ctx.author.id))


def _erased(count: int) -> str:
    return f"Erased {counted(count, 'message')}."
