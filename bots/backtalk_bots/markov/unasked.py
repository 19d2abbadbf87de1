"""Speaking unasked: joining in by chance, and speaking up every so often."""

from collections.abc import Callable
from datetime import datetime, timedelta
from typing import Annotated, NamedTuple
from weakref import WeakKeyDictionary

from pydantic import Field

from backtalk import (
    Bot,
    Context,
    Message,
    NothingToSayError,
    Sentence,
    Setting,
    format_duration,
    listen,
    timer,
)
from backtalk_bots.markov.talk import answer_in_context, may_reply

TURNS_FROM = "turns from"
"""The note of the time from which a channel's turns to speak up are counted."""
HUSH = "hush"
"""The note of a channel's `Hush`."""
OWNER = "backtalk_bots.markov"
"""Whose data holds that note, whichever plugin asks for it."""


class Hush(NamedTuple):
    """The time until which the bot makes no unasked remarks, and the part of it that a moderator imposed."""

    until: float = 0
    imposed_until: float = 0


class Remark(NamedTuple):
    time: datetime
    answers: str = ""
    """The id of the message that it was about."""


def percentage_setting(name: str, help: str, *, overridable: bool = False) -> Setting[float]:
    """A setting for how often something happens, which is never by default."""
    return Setting(
        name,
        Annotated[float, Field(ge=0, le=100)],
        0,
        help,
        takes="a percentage from 0% to 100%, such as 0.5%",
        read=lambda text: text.removesuffix("%").strip().replace(",", "."),
        show=lambda percent: f"{abs(percent):f}".rstrip("0").rstrip(".") + "%",
        overridable=overridable,
    )


CHANCE = percentage_setting("chance", "How often I join in unasked, such as 2%.")
COOLDOWN = Setting(
    "cooldown",
    Annotated[timedelta, Field(ge=timedelta(0))],
    timedelta(minutes=1),
    "The least time between two remarks that nobody asked for.",
    takes="a span such as 5m, or 0s",
)
EVERY: Setting[timedelta | None] = Setting(
    "every",
    timedelta | None,
    None,
    "How often I speak by myself, if someone has spoken since I last did.",
    takes="never, or a span such as 6h",
)

_last_remarks: WeakKeyDictionary[Bot, dict[str, Remark]] = WeakKeyDictionary()
"""By channel key."""


@CHANCE.changed
async def mention_cooldown(ctx: Context) -> str | None:
    chance, cooldown = ctx.room.settings[CHANCE], ctx.room.settings[COOLDOWN]
    if not chance:
        return None
    if not cooldown:
        return "There is no cooldown between such remarks."
    return f"I wait {format_duration(cooldown)} between such remarks; {ctx.prefix}set cooldown changes that."


def _may_join_in(ctx: Context) -> bool:
    return bool(
        ctx.room.settings[CHANCE] and ctx.text and not ctx.addressed and may_reply(ctx) and _is_rested(ctx)
    )


@listen(when=lambda ctx: _may_join_in(ctx) and ctx.bot.chance(ctx.room.settings[CHANCE]))
async def join_in(ctx: Context, message: Message) -> Sentence | None:
    return await remark_on(ctx, message, ctx.text, _may_join_in)


async def remark_on(
    ctx: Context, message: Message, text: str, is_due: Callable[[Context], bool]
) -> Sentence | None:
    """An unasked answer to a message, if one `is_due`, the bot is not hushed, and it has not made one yet."""
    # By now the settings are fresh, and another message may have had the turn.
    if await is_hushed(ctx) or not is_due(ctx):
        return None
    last = _remarks(ctx).get(ctx.channel.key)
    if (last and last.answers == message.id) or not ctx.within_rate_limit():
        return None
    _remarks(ctx)[ctx.channel.key] = Remark(ctx.now, message.id)
    try:
        return await answer_in_context(ctx, text, unasked=True)
    except NothingToSayError:
        _remarks(ctx).pop(ctx.channel.key, None)
        return None


@timer
async def speak_up(ctx: Context) -> Sentence | None:
    """Say something, as `every` asks. The next turn is set only once someone has spoken."""
    if not (ctx.room.settings[EVERY] and ctx.room.settings.talk) or await is_hushed(ctx):
        return None
    if not _is_rested(ctx):
        rested = _remarks(ctx)[ctx.channel.key].time + ctx.room.settings[COOLDOWN]
        await speak_up.start(ctx, rested, key=EVERY.name, shared=True)
        return None
    sentence = await ctx.room.speaker.say()
    _remarks(ctx)[ctx.channel.key] = Remark(ctx.now)
    return sentence


@EVERY.changed
async def count_turns_afresh(ctx: Context) -> None:
    await speak_up.cancel(ctx, EVERY.name)
    await ctx.data.delete(TURNS_FROM)
    await _set_next_turn(ctx)


@listen(when=lambda ctx: bool(ctx.room.settings[EVERY]) and not ctx.channel.thread)
async def await_next_turn(ctx: Context, message: Message) -> None:
    if not await speak_up.is_set(ctx, EVERY.name):
        await _set_next_turn(ctx)


async def _set_next_turn(ctx: Context) -> None:
    if every := ctx.room.settings[EVERY]:
        now = ctx.now.timestamp()
        if (start := await ctx.data.get(TURNS_FROM)) is None:
            await ctx.data.set(TURNS_FROM, start := now)
        await speak_up.start(ctx, every - timedelta(seconds=now - start) % every, key=EVERY.name, shared=True)


async def hush_of(ctx: Context) -> Hush:
    return Hush(*await ctx.room.notes(OWNER).get(HUSH, ()))


async def set_hush(ctx: Context, hush: Hush) -> None:
    await ctx.room.notes(OWNER).set(HUSH, hush)


async def is_hushed(ctx: Context) -> bool:
    return ctx.now.timestamp() < (await hush_of(ctx)).until


def _is_rested(ctx: Context) -> bool:
    last = _remarks(ctx).get(ctx.channel.key)
    return last is None or ctx.now - last.time >= ctx.room.settings[COOLDOWN]


def _remarks(ctx: Context) -> dict[str, Remark]:
    return _last_remarks.setdefault(ctx.bot, {})
