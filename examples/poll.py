"""Polls with a live tally. Try it: BACKTALK_PLUGINS=examples.poll backtalk chat"""

from collections import Counter

from backtalk import BacktalkError, Chosen, Context, Forgotten, Markdown, Rest, command, listen


@command
async def poll(ctx: Context, question: Rest) -> None:
    """Ask a question, such as: {prefix}poll Lunch? | Soup | Pie"""
    question, *choices = (part.strip() for part in ctx.room.blocked.mask(question).split("|"))
    if not question or len(choices) < 2:
        raise BacktalkError(f"Give a question and its choices, such as: {ctx.prefix}poll Lunch? | Soup | Pie")
    post_id = await ctx.reply(tally(question, Counter()), choices=choices)
    await ctx.data.set(post_id, {"question": question, "by": ctx.author.id})


@listen
async def vote(ctx: Context, chosen: Chosen) -> None:
    ballot = await ctx.data.get(f"votes:{chosen.author.id}", {})
    await ctx.data.set(f"votes:{chosen.author.id}", ballot | {chosen.message_id: chosen.choice})
    await recount(ctx, chosen.message_id)


@listen
async def forget(ctx: Context, forgotten: Forgotten) -> None:
    ballot = await ctx.data.get(f"votes:{forgotten.user.id}", {})
    await ctx.data.delete(f"votes:{forgotten.user.id}")
    theirs = [id for id, saved in (await ctx.data.all()).items() if saved.get("by") == forgotten.user.id]
    for post_id in theirs:
        await ctx.data.delete(post_id)
    for post_id in theirs:
        await ctx.edit(post_id, "This poll was withdrawn.", close=True)
    for post_id in ballot:
        await recount(ctx, post_id)


async def recount(ctx: Context, post_id: str) -> None:
    saved = await ctx.data.all()
    if post_id in saved:
        votes = Counter(ballot[post_id] for ballot in saved.values() if ballot.get(post_id))
        await ctx.edit(post_id, tally(saved[post_id]["question"], votes))


def tally(question: str, votes: Counter[str]) -> Markdown:
    counts = ", ".join(f"{choice}: {count}" for choice, count in votes.most_common())
    return Markdown("**{}**\n*{}*").format(question, counts or "No votes yet")
