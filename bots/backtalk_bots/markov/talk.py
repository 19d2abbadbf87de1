"""Talking on request, and when spoken to."""

from contextlib import nullcontext, suppress

from backtalk import (
    BacktalkError,
    Context,
    Message,
    NothingToSayError,
    Rest,
    Sentence,
    User,
    command,
    is_command,
    listen,
)
from backtalk_bots.markov.wording import how_to_start

SAMPLED, PEOPLE_TRIED = 40, 8


@command
async def say(ctx: Context, words: Rest = "") -> Sentence:
    """Say something, about these words if you give any."""
    speaker = ctx.room.speaker
    await check_taught(ctx)
    return await speaker.say(words)


@command
async def seed(ctx: Context, words: Rest) -> object:
    """Say something that holds a word or phrase."""
    return await say.handler(ctx, words)


@command(bare="someone")
async def mimic(ctx: Context, user: User, words: Rest = "") -> None:
    """Imitate someone, from what they have said.

    USER is a mention, a name, an id, or the word me. The mimic setting says whom you may imitate.
    """
    check_may_imitate(ctx, user, "mimic")
    speaker = ctx.room.speaker
    await check_taught(ctx)
    await _imitate(ctx, user, await speaker.say(words, author=user.id))


@mimic.subcommand(name="random")
async def mimic_random(ctx: Context, words: Rest = "") -> None:
    """Imitate someone of my choice."""
    check_may_imitate(ctx, None, "mimic")
    corpus = await ctx.room.corpus(words)
    await check_taught(ctx)
    # Going by messages favours those who have said enough to be imitated well.
    authors = dict.fromkeys(one.author for one in await corpus.sample(SAMPLED) if one.author.id)
    for user in list(authors)[:PEOPLE_TRIED]:
        with suppress(NothingToSayError):
            return await _imitate(ctx, user, await corpus.speaker.say(words, author=user.id))
    raise NothingToSayError(f"I found nobody to imitate{' on that' * bool(words)} here.")


async def _imitate(ctx: Context, user: User, sentence: Sentence) -> None:
    await ctx.reply(f"Imitating {ctx.name_of(user)}: {sentence}", sources=sentence.sources)


def check_may_imitate(ctx: Context, user: User | None, command: str) -> None:
    """Refuse a command about someone, or about anyone at all, unless the mimic setting allows it."""
    if ctx.room.mimic == "off":
        raise BacktalkError("Imitation is off here.")
    if ctx.room.mimic == "self" and not (user and user.id == ctx.author.id):
        raise BacktalkError(f"Here you may imitate only yourself: try {ctx.prefix}{command} me.")


def may_reply(ctx: Context) -> bool:
    return ctx.room.settings.talk and not is_command(ctx.text, ctx.prefix)


@listen(when=lambda ctx: ctx.addressed and not ctx.channel.direct and may_reply(ctx))
async def answer(ctx: Context, message: Message) -> Sentence | None:
    if not (ctx.within_rate_limit() and ctx.room.settings.talk):
        return None
    await check_taught(ctx)
    return await answer_in_context(ctx, ctx.text)


@listen(when=lambda ctx: ctx.channel.direct)
async def explain_direct(ctx: Context, message: Message) -> str:
    """Say in one line what works in a direct message."""
    every = [member for one in ctx.commands.values() for member in one.family()]
    names = [
        ctx.prefix + one.full_name for one in every if one.direct and one.name not in ("confirm", "cancel")
    ]
    return f"I neither learn nor chat in direct messages, but these work here: {', '.join(names)}."


async def answer_in_context(ctx: Context, text: str, *, unasked: bool = False) -> Sentence:
    """An answer to a message's text, with an eye on the one that it replies to and on the last few lines."""
    replied_to = None
    with suppress(BacktalkError):  # The platform may not let the bot read it.
        replied_to = await ctx.replied_to()
    async with ctx.typing() if ctx.room.guide else nullcontext():  # A plain answer takes no time.
        return await ctx.room.speaker.answer(
            text,
            context=[line.text for line in await ctx.recent_lines()],
            replied_to=replied_to.text if replied_to and await ctx.usable([replied_to]) else "",
            asker=ctx.author.name,
            unasked=unasked,
        )


async def check_taught(ctx: Context) -> None:
    sources = ctx.room.sources
    for source in sources:
        if source.learning or await source.size():
            return
    where = "source" if len(sources) == 1 else "sources"
    raise BacktalkError(
        f"I have not learned anything in this channel's {where}, as learning is off there."
        if ctx.room.other_sources
        else f"I have not learned anything here, as learning is off. {how_to_start(ctx)}"
    )
