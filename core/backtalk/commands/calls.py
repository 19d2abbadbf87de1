"""Calling a command's handler, for the first time or once it is confirmed."""

from dataclasses import replace

from backtalk.commands.context import Context
from backtalk.errors import BacktalkError
from backtalk.events import Invoked
from backtalk.grammar import parsing
from backtalk.grammar.command import Command


def for_command(ctx: Context, command: Command) -> Context:
    return replace(ctx, command=command, plugin=ctx.runtime.owners[command], counted=True)


async def call(ctx: Context, command: Command, invoked: Invoked) -> object:
    """Run the handler, and return its answer."""
    values = parsing.check_arguments(command, invoked.arguments)
    async with ctx.deadline.after(command.timeout):
        return await command.handler(ctx, **values)


def refusal(ctx: Context, command: Command) -> BacktalkError:
    return BacktalkError(command.refusal.replace("{prefix}", ctx.prefix))
