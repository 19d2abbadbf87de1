"""What the bot knows here, and why it is or is not learning."""

from backtalk import (
    Context,
    Joined,
    Markdown,
    Scope,
    UsageError,
    User,
    command,
    counted,
    listen,
    rooms_in,
    tally,
)
from backtalk_bots.markov.profile import profile
from backtalk_bots.markov.wording import how_to_start

TYPICAL_WORDS = 10
GUIDE_STATES = {
    True: "The guide steers my answers here.",
    False: "The guide is not used here, because its model does not know this channel's language well enough.",
    None: "The guide is not ready here yet, so my answers are plain.",
}


@command
async def stats(ctx: Context, user: User | None = None, scope: Scope = None) -> Markdown:
    """Show what I know here, or about USER."""
    if scope and user:
        raise UsageError("Ask about one person or about the server, and not both.")
    if scope:
        return await _server_stats(ctx, scope)
    if user:
        return await profile(ctx, user)
    sources = ctx.room.sources
    messages, words, authors = await ctx.room.counts()
    known = f"{counted(messages, 'message')} from {counted(authors, 'author')}"
    lines: list[str | Markdown] = [
        Markdown("I know **{}** here, with {}.").format(known, counted(words, "different word"))
    ]
    if ctx.channel.thread:
        lines.append("This thread shares them with its parent channel.")
    if typical := await ctx.room.typical_words(TYPICAL_WORDS):
        listed = (Markdown("*{}* ({:,})").format(word[:40], times) for word, times in typical)
        lines.append(Markdown("Typical words: {}.").format(Markdown(", ").join(listed)))
    if ctx.room.other_sources:
        which = "source, which has" if len(sources) == 1 else f"{len(sources)} sources, which have"
        held = counted(sum([await source.size() for source in sources]), "message")
        lines.append(f"I talk from this channel's {which} {held}.")
    lines.append(await _learning(ctx, messages))
    if not ctx.room.settings.talk:
        lines.append("Talking is off, so I say nothing of my own.")
    elif guide := ctx.room.guide:
        verdicts = {await guide.suits(source.chain) for source in sources}
        lines.append(next(state for verdict, state in GUIDE_STATES.items() if verdict in verdicts))
    return Markdown("\n").join(lines)


@listen(when=lambda ctx: isinstance(ctx.event, Joined) and ctx.event.invited and not ctx.channel.direct)
async def greet(ctx: Context, joined: Joined) -> str:
    state = "Learning is on here." if ctx.room.learning else f"I am not learning yet. {how_to_start(ctx)}"
    more = f"See {ctx.prefix}help and {ctx.prefix}privacy."
    return f"Hello! I learn how a channel talks, and talk back. {state} {more}"


async def _server_stats(ctx: Context, scope: Scope) -> Markdown:
    rooms = await rooms_in(ctx, scope)
    sizes = {room.channel: size for room in rooms if (size := await room.size())}
    known = Markdown("I know **{}** on this server").format(counted(sum(sizes.values()), "message"))
    where = f", in {counted(len(sizes), 'channel')}: {await tally(ctx, sizes)}" if sizes else ""
    learning = sum(room.learning and room.lost is None for room in rooms)
    paused = " It is paused, because my store is out of memory." if learning and ctx.bot.out_of_memory else ""
    return known + f"{where}.\nLearning is on in {counted(learning, 'channel')}.{paused}"


async def _learning(ctx: Context, messages: int) -> str:
    room, most = ctx.room, ctx.bot.most_messages
    if not room.learning:
        return f"Learning is off. {how_to_start(ctx)}"
    if ctx.bot.out_of_memory:
        return "Learning is paused, because my store is out of memory."
    if messages > most:
        return f"Learning is paused, as this channel is past the operator's limit of {most:,} messages."
    if await room.consent.has_opted_out(ctx.author.id):
        return f"Learning is on, but not from you: you opted out. {ctx.prefix}optin undoes that."
    rolling = " The channel is full, so the oldest messages roll off." if messages >= room.capacity else ""
    return f"Learning is on.{rolling}"
