"""Calling a command's handler, for the first time or once it is confirmed."""

from dataclasses import replace

from backtalk.chain import contents
from backtalk.commands.context import Context
from backtalk.errors import BacktalkError, UsageError
from backtalk.events import Invoked, User
from backtalk.grammar import parsing
from backtalk.grammar.command import Command


def for_command(ctx: Context, command: Command) -> Context:
    return replace(ctx, command=command, plugin=ctx.runtime.owners[command], counted=True)


async def as_typed(ctx: Context, command: Command, arguments: str) -> Invoked:
    """The call that a message makes. It names its people, so the message replied to may be deleted since."""
    given = await parsing.read_arguments(command, arguments, ctx.read_person, is_reply=bool(ctx.reply_to))
    if ctx.reply_to and command.replied and command.replied not in given:
        author = await _replied_author(ctx)
        given |= {} if author.bot else {command.replied: author}
    return ctx.as_call(command.full_name, given)


async def _replied_author(ctx: Context) -> User:
    """The chain is asked first, since it knows the id that its messages are stored under."""
    chain = ctx.room.chain
    if held := (await chain.find([ctx.reply_to])).get(ctx.reply_to):
        [author] = await contents.users(chain, [held.record.author])
    else:
        message = await ctx.replied_to()
        author = message.author if message else User(id="")
    if not (author.id or author.bot):
        raise UsageError("I cannot tell who wrote the message that you replied to, so name them.")
    return author


async def call(ctx: Context, command: Command, invoked: Invoked) -> object:
    """Run the handler, and return its answer."""
    values = parsing.check_arguments(command, invoked.arguments)
    async with ctx.deadline.after(command.timeout):
        return await command.handler(ctx, **values)


def refusal(ctx: Context, command: Command) -> BacktalkError:
    return BacktalkError(command.refusal.replace("{prefix}", ctx.prefix))
