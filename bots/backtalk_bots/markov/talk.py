"""Talking on request, and when spoken to."""

from contextlib import suppress

from backtalk import BacktalkError, Context, Message, Rest, Sentence, User, command, is_command, listen
from backtalk_bots.markov.wording import how_to_start


@command
async def say(ctx: Context, words: Rest = "") -> Sentence:
    """Say something, about these words if you give any."""
    speaker = ctx.room.speaker
    await _check_taught(ctx)
    return await speaker.say(words)


@command
async def seed(ctx: Context, words: Rest) -> object:
    """Say something that holds a word or phrase."""
    return await say.handler(ctx, words)


@command
async def mimic(ctx: Context, user: User, words: Rest = "") -> None:
    """Imitate someone, from what they have said.

    USER is a mention, a name, an id, or the word me. The mimic setting says whom you may imitate.
    """
    if ctx.room.mimic == "off":
        raise BacktalkError("Imitation is off here.")
    if ctx.room.mimic == "self" and user.id != ctx.author.id:
        raise BacktalkError(f"Here you may imitate only yourself: try {ctx.prefix}mimic me.")
    speaker = ctx.room.speaker
    await _check_taught(ctx)
    sentence = await speaker.say(words, author=user.id)
    await ctx.reply(f"Imitating {ctx.name_of(user)}: {sentence}", sources=sentence.sources)


def may_reply(ctx: Context) -> bool:
    return ctx.room.settings.talk and not is_command(ctx.text, ctx.prefix)


@listen(when=lambda ctx: ctx.addressed and may_reply(ctx))
async def answer(ctx: Context, message: Message) -> Sentence | None:
    if not (ctx.within_rate_limit() and ctx.room.settings.talk):
        return None
    if ctx.channel.direct:
        raise BacktalkError(
            f"I neither learn nor chat in direct messages, but {ctx.prefix}privacy works here."
        )
    await _check_taught(ctx)
    return await answer_in_context(ctx)


async def answer_in_context(ctx: Context) -> Sentence:
    """An answer to a message, with an eye on the one that it replies to and on the last few lines."""
    replied_to = None
    with suppress(BacktalkError):  # The platform may not let the bot read it.
        replied_to = await ctx.replied_to()
    return await ctx.room.speaker.answer(
        ctx.text,
        context=[line.text for line in await ctx.recent_lines()],
        replied_to=replied_to.text if replied_to and await ctx.usable([replied_to]) else "",
        asker=ctx.author.name,
    )


async def _check_taught(ctx: Context) -> None:
    source = ctx.room.source
    if not source.learning and not await source.size():
        raise BacktalkError(
            f"I have not learned anything here, as learning is off. {how_to_start(ctx)}"
            if source is ctx.room
            else "I have not learned anything in this channel's source, as learning is off there."
        )
