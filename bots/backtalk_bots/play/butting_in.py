"""Answering to its name in the middle of a message, and being told to be quiet."""

import re
from datetime import timedelta
from typing import Annotated

from pydantic import Field

from backtalk import (
    BacktalkError,
    Context,
    Message,
    Sentence,
    Setting,
    command,
    format_duration,
    listen,
    without_name,
)
from backtalk_bots.markov import unasked
from backtalk_bots.markov.talk import may_reply

ANYWHERE = Setting(
    "anywhere",
    bool,
    False,
    "Whether I answer to my name in the middle of a message too.",
    takes="on or off",
    overridable=True,
)
POSSESSIVE = re.compile(r"['’]s\b", re.IGNORECASE)
USUAL_HUSH, LONGEST_FOR_MEMBERS = timedelta(hours=1), timedelta(hours=2)


def _said_about_me(ctx: Context) -> str:
    """The rest of a message that names the bot, or nothing if it does not."""
    text = POSSESSIVE.sub("", ctx.text)
    rest = without_name(text, ctx.bot.names(ctx.room, ctx.channel), anywhere=True)
    return rest if rest != text else ""


def _may_butt_in(ctx: Context) -> bool:
    return bool(ctx.room.settings[ANYWHERE] and not ctx.addressed and may_reply(ctx) and _said_about_me(ctx))


@listen(when=_may_butt_in)
async def butt_in(ctx: Context, message: Message) -> Sentence | None:
    return await unasked.remark_on(ctx, message, _said_about_me(ctx), _may_butt_in)


@command(overridable=True)
async def hush(ctx: Context, span: Annotated[timedelta, Field(ge=timedelta(0))] = USUAL_HUSH) -> str:
    """Stop my unasked remarks, for an hour or for SPAN.

    Only a moderator can ask for more than two hours. {prefix}hush 0s ends it.
    """
    is_moderator = await ctx.adapter.is_moderator(ctx.channel, ctx.author)
    imposed = (await unasked.hush_of(ctx)).imposed_until
    granted = span if is_moderator else min(span, LONGEST_FOR_MEMBERS)
    until = (ctx.now + granted).timestamp()
    if not is_moderator and imposed > until:
        raise BacktalkError("A moderator has hushed me for longer, and only a moderator can shorten that.")
    await unasked.set_hush(ctx, unasked.Hush(until, until if is_moderator else imposed))
    if not span:
        return "I am no longer hushed."
    more = f"{ctx.prefix}hush 0s ends that." if granted == span else "Only a moderator can ask for longer."
    return f"For {format_duration(granted)}, I will speak only when asked. {more}"
