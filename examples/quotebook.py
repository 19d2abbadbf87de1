"""A quote book for every platform. Try it: BACKTALK_PLUGINS=examples.quotebook backtalk chat"""

from random import choice

from backtalk import BacktalkError, Context, Deleted, Edited, Forgotten, Reacted, Setting, command, listen

STAR = Setting("star", str, "⭐", "The reaction that saves a quote.")


@command
async def quote(ctx: Context) -> str:
    """Show a saved quote."""
    quotes = await ctx.data.all()
    if not quotes:
        raise BacktalkError(f"There are no quotes yet. Reply {ctx.prefix}quote add to a message.")
    id, saved = choice(list(quotes.items()))
    live = await ctx.adapter.fetch(ctx.channel, id)  # It may have been edited unheard.
    return ctx.room.blocked.mask(f"“{live.text if live else saved['text']}” — {saved['name']}")


@quote.subcommand
async def add(ctx: Context) -> None:
    """Save the message that you reply to, or else the latest."""
    said = [await ctx.replied_to()] if ctx.reply_to else await ctx.recent_lines()
    usable = await ctx.usable([message for message in said if message and not message.author.bot])
    if not usable:
        raise BacktalkError("There is nothing there that I may quote.")
    message = usable[-1]
    await ctx.data.set(
        message.id, {"text": message.text, "name": str(message.author), "by": message.author.id}
    )
    await ctx.react("📖", message.id)


@listen
async def add_starred(ctx: Context, reacted: Reacted) -> None:
    if reacted.emoji == ctx.room.settings[STAR]:
        await add.handler(ctx)


@listen
async def drop_edited(ctx: Context, edited: Edited) -> None:
    await ctx.data.delete(edited.message.id)


@listen
async def drop_deleted(ctx: Context, deleted: Deleted) -> None:
    for id in deleted.ids:
        await ctx.data.delete(id)


@listen
async def drop_forgotten(ctx: Context, forgotten: Forgotten) -> None:
    for id, saved in (await ctx.data.all()).items():
        if saved["by"] == forgotten.user.id:
            await ctx.data.delete(id)
