"""What anyone may ask about their own messages, even in private, while ignored, or with the bot away."""

from collections.abc import Awaitable, Callable
from datetime import UTC, datetime

from backtalk.commands.context import Context
from backtalk.commands.declaration import command, listen
from backtalk.events import Forgotten, Invoked
from backtalk.privacy.requests import Kind, Requests
from backtalk.text.counting import counted

WHAT_IS_STORED = (
    "Where a moderator has turned learning on, I store the text of messages, with their ids, times and "
    "authors, and remix them in that channel alone, unless I announce there that it is shared. I never store "
    "direct messages, quotes, code blocks or spoilers. Edit or delete a message and I do the same."
)
GUIDED = (
    "A small language model on my operator's machine helps me choose among this channel's words. It reads "
    "what you say to me, learns nothing, and keeps and sends nothing."
)

Latest = dict[Kind, float]


def ways_out(prefix: str) -> str:
    """The sentence that goes with every notice of learning."""
    return f"{prefix}forget me erases your messages, and {prefix}optout also stops me learning from you."


def how_to_reach(ctx: Context) -> str:
    contact = ctx.bot.contact
    return f"The operator's contact: {contact}" if contact else "To reach my operator, ask a moderator."


@command(privacy=True, private=True)
async def privacy(ctx: Context) -> str:
    """Explain what I store, and how to erase it."""
    shared = ["What I learn here is shared with another channel."] if ctx.room.is_shared else []
    copy = f"For a copy of what I store about you, send me {ctx.prefix}mydata in a direct message."
    guided = [GUIDED] if ctx.room.guide else []
    return "\n".join([WHAT_IS_STORED, *shared, *guided, ways_out(ctx.prefix), copy, how_to_reach(ctx)])


async def forget_me(ctx: Context) -> str | None:
    """Erase your messages from every channel."""
    return await _once(ctx, "forget", lambda _: _erase(ctx, ctx.time))


@command(privacy=True, private=True, erases=True, late=True, timeout=None)
async def optout(ctx: Context) -> str | None:
    """Erase your messages from every channel, and stop learning from you."""

    async def obey(latest: Latest) -> str:
        if _is_late(ctx) and latest["optin"] > ctx.time.timestamp():
            erased = await _erase(ctx, datetime.fromtimestamp(latest["optin"], UTC))
            return f"{erased} You have opted in again since, so I go on learning from you."
        erased = await _erase(ctx, ctx.time, opt_out=True)
        return f"{erased} I will not learn from you unless you say {ctx.prefix}optin."

    return await _once(ctx, "optout", obey)


@command(privacy=True, private=True, late=True, timeout=None)
async def optin(ctx: Context) -> str | None:
    """Learn from you again."""

    async def obey(latest: Latest) -> str:
        if _is_late(ctx) and latest["optout"] >= ctx.time.timestamp():
            return "You have opted out again since, so nothing changes."
        if not await ctx.room.consent.has_opted_out(ctx.author.id):
            return "You have not opted out, so nothing changes."
        await ctx.runtime.store.erasure.opt_in(ctx.channel.platform, ctx.author.id, ctx.time)
        return "I will learn from what you say from now on, where learning is on."

    return await _once(ctx, "optin", obey)


@listen
async def drop_timers(ctx: Context, forgotten: Forgotten) -> None:
    await ctx.room.alarms.erase(lambda alarm: alarm.person.id == forgotten.user.id)


async def _once(ctx: Context, kind: Kind, obey: Callable[[Latest], Awaitable[str]]) -> str | None:
    """Obey a request, unless it is an old one that has been obeyed, or overtaken by its like."""
    assert isinstance(ctx.event, Invoked)
    requests = Requests(ctx.runtime.store.connection, ctx.channel.platform, ctx.author.id)
    asked, id = ctx.time.timestamp(), f"{ctx.channel.key} {ctx.event.id}"
    latest = await requests.latest(ctx.now.timestamp())
    if _is_late(ctx) and (asked <= latest[kind] or await requests.has_obeyed(id)):
        return None
    answer = await obey(latest)
    await requests.note(kind, asked, id)
    return f"I was away when you asked, {ctx.name_of(ctx.author)}. {answer}" if _is_late(ctx) else answer


async def _erase(ctx: Context, until: datetime, *, opt_out: bool = False) -> str:
    messages, channels = await ctx.runtime.store.erasure.forget(
        ctx.channel.platform, ctx.author.id, until, opt_out=opt_out, late=_is_late(ctx)
    )
    if not messages:
        return "Erased 0 messages, as I held none of yours."
    return f"Erased {counted(messages, 'message')} of yours from {counted(channels, 'channel')}."


def _is_late(ctx: Context) -> bool:
    return ctx.message is not None and ctx.message.replayed
