"""What the bot knows of one person."""

from backtalk import Context, Markdown, NothingToSayError, User, counted
from backtalk_bots.markov.talk import check_may_imitate

OWN_WORDS = 8


async def profile(ctx: Context, user: User) -> Markdown:
    """Their count, and the words that are most their own. It is allowed where imitating them is."""
    check_may_imitate(ctx, user, "stats")
    messages, words = await ctx.room.corpus.profile(user.id, OWN_WORDS)
    if not messages:
        raise NothingToSayError("I have learned nothing from that person here.")
    known = Markdown("I know **{}** from {}.").format(counted(messages, "message"), ctx.name_of(user))
    listed = Markdown(", ").join(Markdown("*{}*").format(word[:40]) for word in words)
    return (
        known
        + "\n"
        + (Markdown("Most their own: {}.").format(listed) if words else "No word stands out yet.")
    )
