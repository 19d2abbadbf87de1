"""What the bot knows of one person."""

from operator import itemgetter

from backtalk import Context, Markdown, NothingToSayError, User, counted
from backtalk_bots.markov.talk import check_may_imitate

OWN_WORDS = 8


async def profile(ctx: Context, user: User) -> Markdown:
    """Their count, and the words that are most their own. It is allowed where imitating them is."""
    check_may_imitate(ctx, user, "stats")
    counts = [(await corpus.count_by(user.id), corpus) for corpus in await ctx.room.corpora()]
    if not (messages := sum(count for count, _ in counts)):
        raise NothingToSayError("I have learned nothing from that person here.")
    _, where_most = max(counts, key=itemgetter(0))
    words = await where_most.own_words(user.id, OWN_WORDS)
    known = Markdown("I know **{}** from {}.").format(counted(messages, "message"), ctx.name_of(user))
    listed = Markdown(", ").join(Markdown("*{}*").format(word[:40]) for word in words)
    return (
        known
        + "\n"
        + (Markdown("Most their own: {}.").format(listed) if words else "No word stands out yet.")
    )
