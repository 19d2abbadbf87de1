"""Answering the bot's question."""

from backtalk.commands import calls
from backtalk.commands.context import Context
from backtalk.commands.declaration import command
from backtalk.errors import BacktalkError
from backtalk.events import Invoked


@command(private=True, direct=True, urgent=True, timeout=None)
async def confirm(ctx: Context) -> None:
    """Go ahead with what I have just asked you about."""
    # A button names the post that it is under, so an old one cannot confirm a newer question.
    named = ctx.event.arguments.get("post") if isinstance(ctx.event, Invoked) else None
    question = await ctx.runtime.questions.take(
        ctx.channel, ctx.author, None if named is None else str(named)
    )
    if question and (asking := ctx.runtime.command_named(question.command)):
        if asking.moderator and not await ctx.adapter.is_moderator(ctx.channel, ctx.author):
            raise calls.refusal(ctx, asking)
        ctx = calls.for_command(ctx, asking)
        ctx.asked = question
        await ctx.answer_with(await calls.call(ctx, asking, question))
    elif question and (rerun := ctx.runtime.questions.rerun_of(question)):
        await rerun(question)
    elif named is not None:
        raise BacktalkError("That button has lapsed or is someone else's, so you have nothing to confirm.")
    else:
        raise BacktalkError(
            "You have nothing to confirm here. A question lapses after a minute, or at your next erasure."
        )


@command(private=True, direct=True, urgent=True, overridable=True)
async def cancel(ctx: Context) -> str:
    """Drop what I have just asked you about."""
    dropped = await ctx.runtime.questions.take(ctx.channel, ctx.author)
    return "Cancelled. Nothing has changed." if dropped else "You have nothing to cancel here."
