"""`why` and `forget that`: the messages that one of the bot's sentences came from."""

from typing import Annotated

from pydantic import Field

from backtalk.chain import contents
from backtalk.commands.builtin.scopes import labels
from backtalk.commands.context import Context
from backtalk.commands.declaration import command
from backtalk.errors import BacktalkError
from backtalk.events import Frozen, Message, User
from backtalk.markdown import Markdown
from backtalk.privacy.consent import digest
from backtalk.privacy.selection import Selection
from backtalk.privacy.tracing import Trace
from backtalk.redis import keys
from backtalk.redis.expiring import Expiring
from backtalk.text.counting import counted

MOST_LISTED = 10
LONGEST_SHOWN = 200
TEXT_ROOM = 600
"""For all the texts of one answer, which must fit in a message along with its links."""
SHOWN_SECONDS = 15 * 60
NOT_A_SENTENCE = "That is not a sentence that I made in the last week."


class Shown(Frozen):
    """The ids of the post that someone's last `why` was about, of the latest post then, and of the answer."""

    post: str
    latest: str
    answer: str


@command(moderator=True, private=True, erases=False, overridable=True, menu="Why?")
async def why(ctx: Context) -> None:
    """Show where a sentence of mine came from: the one that you reply to, or my latest."""
    trace = await _traced(ctx, ctx.reply_to)
    count = counted(len(trace.messages), "message")
    notes: list[str | Markdown] = []
    if unlisted := trace.messages[MOST_LISTED:]:
        notes.append(f"And {len(unlisted)} more.")
    if any(trace.messages):
        notes.append(
            Markdown("`{}forget that` erases them, or one if you add its number.").format(ctx.prefix)
        )
    answer = Markdown("That came from {}{}:\n{}\n\n{}").format(
        count, _elsewhere(ctx, trace), _listing(ctx, trace), Markdown("\n").join(notes)
    )
    shown = Shown(post=trace.post_id, latest=await _latest(ctx), answer=await ctx.reply(answer))
    await _last_shown(ctx).put(shown.model_dump_json(), SHOWN_SECONDS)


async def forget_that(ctx: Context, number: Annotated[int, Field(ge=1)] | None = None) -> str:
    """Erase the message that you reply to, or what a sentence of mine came from.

    For a sentence, a NUMBER from {prefix}why picks one of its messages, and I delete my post too.
    """
    meant = await _meant(ctx, numbered=bool(number))
    if meant and not await ctx.runtime.store.tracer.trace(ctx.room.entry, "", meant):
        return await _forget_message(ctx, meant, number)
    trace = await _traced(ctx, meant)
    if number and number > len(trace.messages):
        raise BacktalkError(f"That came from only {counted(len(trace.messages), 'message')}.")
    doomed = list(filter(None, trace.messages[number - 1 : number] if number else trace.messages))
    authors = ", ".join(dict.fromkeys(_name(ctx, message.author) for message in doomed[:MOST_LISTED]))
    whose = f"by {authors}{_elsewhere(ctx, trace)}"
    await ctx.confirm(
        f"This erases {counted(len(doomed), 'message')} {whose}, and deletes my post."
        if doomed
        else "What that came from is already gone, so this only deletes my post.",
        about=trace.post_id,
    )
    theirs = Selection(ids=tuple(one.id for one in doomed))
    done = await ctx.runtime.store.erasure.erase(trace.origins, theirs, at=ctx.time, by=ctx.author.id)
    erased = f"Erased {counted(done.messages, 'message')}"
    try:
        await ctx.adapter.delete_post(trace.post, trace.post_id)
    except BacktalkError as problem:
        return f"{erased}. {problem}"
    return f"{erased}, and deleted my post."


async def _forget_message(ctx: Context, id: str, number: int | None) -> str:
    """Erase one person's message. One that is not held is still marked, to keep it from being learned."""
    chain = ctx.room.chain
    held = (await chain.find([id])).get(id)
    if not (held or ctx.asked or ((message := await ctx.replied_to()) and not message.author.bot)):
        raise BacktalkError(NOT_A_SENTENCE)
    if number and number > 1:
        raise BacktalkError("That is only 1 message, so leave out the number.")
    if held:
        id = held.record.id  # The reply may name one of its edits.
        [author] = await contents.users(chain, [held.record.author])
        await ctx.confirm(f"This erases 1 message by {_name(ctx, author)}.", about=id)
    else:
        await ctx.room.entry.create()
        await ctx.room.delete([id])
    count = await ctx.room.erase(Selection(ids=(id,)), ctx.time, by=ctx.author.id)
    return "Erased 1 message." if count else "I do not hold that message, and will not learn it."


async def _meant(ctx: Context, numbered: bool) -> str:
    """After `why`, "that" is the sentence that it showed, unless a later one could be meant."""
    stored = await _last_shown(ctx).get()
    if stored is None or ctx.asked:
        return ctx.reply_to
    shown = Shown.model_validate_json(stored)
    if ctx.reply_to:
        return shown.post if ctx.reply_to == shown.answer else ctx.reply_to
    return shown.post if numbered or shown.latest == await _latest(ctx) else ""


async def _latest(ctx: Context) -> str:
    trace = await ctx.runtime.store.tracer.trace(ctx.room.entry, ctx.channel.thread, "")
    return trace.post_id if trace else ""


def _last_shown(ctx: Context) -> Expiring:
    asker = f"{ctx.channel.key} {ctx.channel.thread} {ctx.author.id}"
    return Expiring(ctx.runtime.store.connection, keys.shown(digest(asker).hex()))


def _elsewhere(ctx: Context, trace: Trace) -> str:
    is_own = all(origin.key == ctx.channel.key for origin in trace.origins)
    return "" if is_own else f" in {labels(ctx, trace.origins)}"


async def _traced(ctx: Context, post_id: str) -> Trace:
    trace = await ctx.runtime.store.tracer.trace(ctx.room.entry, ctx.channel.thread, post_id)
    if trace is None:
        raise BacktalkError(NOT_A_SENTENCE if post_id else "I have made no sentence here in the last week.")
    for origin in trace.origins:
        if origin.key != ctx.channel.key and not await ctx.adapter.is_moderator(origin, ctx.author):
            raise BacktalkError("That came from another channel, so it takes someone who moderates both.")
    return trace


def _listing(ctx: Context, trace: Trace) -> Markdown:
    listed = trace.messages[:MOST_LISTED]
    room = min(LONGEST_SHOWN, TEXT_ROOM // len(listed))
    return Markdown("\n").join(Markdown("1. ") + _described(ctx, one, room) for one in listed)


def _described(ctx: Context, message: Message | None, room: int) -> Markdown:
    if message is None or message.time is None:
        return Markdown("*Since erased or edited.*")
    text = " ".join(message.text.split())
    parts = [
        Markdown("**{}**, {:%Y-%m-%d %H:%M} UTC").format(_name(ctx, message.author), message.time),
        ctx.adapter.link_to(message.channel, message.id),
        f"“{text[:room]}{'…' * (len(text) > room)}”" if ctx.is_private else "",
    ]
    return Markdown(" ").join(filter(None, parts))


def _name(ctx: Context, author: User) -> str:
    return ctx.name_of(author)[:40] or "an unknown author"
