"""Calling a command's handler, for the first time or once it is confirmed."""

import asyncio
from dataclasses import replace

from backtalk import metrics
from backtalk.commands.context import Context
from backtalk.errors import BacktalkError
from backtalk.events import Invoked
from backtalk.grammar import parsing
from backtalk.grammar.command import Command


def for_command(ctx: Context, command: Command) -> Context:
    return replace(ctx, command=command, plugin=ctx.bot.owners[command], counted=True)


async def call(ctx: Context, command: Command, invoked: Invoked) -> None:
    values = parsing.check_arguments(command, invoked.arguments)
    with metrics.REPLY_SECONDS.time():
        async with asyncio.timeout(command.timeout):
            answer = await command.handler(ctx, **values)
        await ctx.answer_with(answer)


def refusal(ctx: Context, command: Command) -> BacktalkError:
    return BacktalkError(command.refusal.replace("{prefix}", ctx.prefix))
