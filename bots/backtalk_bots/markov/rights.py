"""What anyone may ask about their own messages, even in a direct message or while ignored."""

from backtalk import Context, command, counted
from backtalk_bots.markov.wording import ways_out

WHAT_IS_STORED = (
    "Where a moderator has turned learning on, I store the text of messages, with their ids, times and "
    "authors, and remix them in that channel alone. I never store direct messages, quotes, code blocks or "
    "spoilers. Edit or delete a message and I do the same."
)


@command(privacy=True, private=True)
async def privacy(ctx: Context) -> str:
    """Explain what I store, and how to erase it."""
    contact = ctx.room.store.config.contact
    reach = f"The operator's contact: {contact}" if contact else "To reach my operator, ask a moderator."
    return "\n".join([WHAT_IS_STORED, ways_out(ctx.prefix), reach])


@command(privacy=True, private=True, timeout=None)
async def optout(ctx: Context) -> str:
    """Erase your messages from every channel, and stop learning from you."""
    erased = await forget_asker(ctx, opt_out=True)
    return f"{erased} I will not learn from you unless you say {ctx.prefix}optin."


@command(privacy=True, private=True, timeout=None)
async def optin(ctx: Context) -> str:
    """Learn from you again."""
    if not await ctx.room.consent.has_opted_out(ctx.author.id):
        return "You have not opted out, so nothing changes."
    await ctx.room.store.chores.opt_in(ctx.channel.platform, ctx.author.id, ctx.time)
    return "I will learn from what you say from now on, where learning is on."


async def forget_asker(ctx: Context, *, opt_out: bool = False) -> str:
    chores = ctx.room.store.chores
    messages, channels = await chores.forget(ctx.channel.platform, ctx.author.id, ctx.time, opt_out=opt_out)
    if not messages:
        return "Erased 0 messages, as I held none of yours."
    return f"Erased {counted(messages, 'message')} of yours from {counted(channels, 'channel')}."
