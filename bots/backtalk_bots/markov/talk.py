"""Talking: on request, when spoken to, and now and then unasked."""

from time import monotonic
from weakref import WeakKeyDictionary

from backtalk import (
    BacktalkError,
    Context,
    Message,
    NothingToSayError,
    Rest,
    Room,
    User,
    command,
    is_command,
    listen,
)
from backtalk_bots.markov.wording import how_to_start, name_of

QUIET_SECONDS = 60

_joined_in: WeakKeyDictionary[Room, float] = WeakKeyDictionary()


@command
async def say(ctx: Context, words: Rest = "") -> None:
    """Say something, about these words if you give any."""
    await _check_can_talk(ctx)
    await ctx.reply(await ctx.room.speaker.say(words), generated=True)


@command
async def seed(ctx: Context, words: Rest) -> None:
    """Say something that holds a word or phrase."""
    await say.handler(ctx, words)


@command
async def mimic(ctx: Context, user: User, words: Rest = "") -> None:
    """Imitate someone, from what they have said in this channel.

    USER is a mention, a name, an id, or the word me. The mimic setting says whom you may imitate.
    """
    allowed = ctx.room.settings.mimic
    if allowed == "off":
        raise BacktalkError("Imitation is off here.")
    if allowed == "self" and user.id != ctx.author.id:
        raise BacktalkError(f"Here you may imitate only yourself: try {ctx.prefix}mimic me.")
    await _check_can_talk(ctx)
    sentence = await ctx.room.speaker.say(words, author=user.id)
    await ctx.reply(f"Imitating {name_of(ctx, user)}: {sentence}", generated=True)


def _may_reply(ctx: Context) -> bool:
    return ctx.room.settings.talk and not is_command(ctx.text, ctx.prefix)


@listen(when=lambda ctx: ctx.addressed and _may_reply(ctx))
async def answer(ctx: Context, message: Message) -> None:
    if not ctx.within_rate_limit():
        return
    if ctx.channel.direct:
        raise BacktalkError(
            f"I neither learn nor chat in direct messages, but {ctx.prefix}privacy works here."
        )
    await _check_can_talk(ctx)
    await ctx.reply(await ctx.room.speaker.answer(ctx.text), generated=True)


def _may_join_in(ctx: Context) -> bool:
    return (
        ctx.room.settings.chance > 0
        and bool(ctx.text and not ctx.addressed and _may_reply(ctx))
        and monotonic() - _joined_in.get(ctx.room, -QUIET_SECONDS) >= QUIET_SECONDS
    )


@listen(when=lambda ctx: _may_join_in(ctx) and ctx.room.store.rng.uniform(0, 100) <= ctx.room.settings.chance)
async def join_in(ctx: Context, message: Message) -> None:
    if not _may_join_in(ctx):  # By now the settings are fresh, and another message may have had the turn.
        return
    _joined_in[ctx.room] = monotonic()
    try:
        sentence = await ctx.room.speaker.answer(ctx.text)
    except NothingToSayError:
        del _joined_in[ctx.room]
        return
    if ctx.within_rate_limit():
        await ctx.reply(sentence, generated=True)


async def _check_can_talk(ctx: Context) -> None:
    if not ctx.room.settings.talk:
        raise BacktalkError(f"Talking is off here. A moderator can say {ctx.prefix}set talk on.")
    if not ctx.room.learning and not await ctx.room.chain.size():
        raise BacktalkError(f"I have not learned anything here, as learning is off. {how_to_start(ctx)}")
