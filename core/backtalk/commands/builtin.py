"""The commands that every bot has."""

from backtalk.commands.context import Context
from backtalk.commands.declaration import command
from backtalk.errors import BacktalkError
from backtalk.events import Invoked
from backtalk.grammar.command import Command
from backtalk.grammar.parameters import Rest
from backtalk.grammar.parsing import recognise


@command(private=True, direct=True)
async def help_(ctx: Context, command: Rest = "") -> str:
    """List the commands, or explain one."""
    if command:
        found = recognise(ctx.prefix + command.removeprefix(ctx.prefix), ctx.prefix, ctx.commands)
        if found is None:
            raise BacktalkError(f"I have no such command. {ctx.prefix}help lists them.")
        return "\n".join(_entry(ctx, member, member.help, marked=True) for member in found[0].family())
    every = [member for command_ in ctx.commands.values() for member in command_.family()]
    lines = [_entry(ctx, member, member.summary) for member in every if not member.moderator]
    if restricted := [_entry(ctx, member, member.summary) for member in every if member.moderator]:
        lines += ["For moderators:", *restricted]
    return "\n".join(lines)


@command(private=True, direct=True, urgent=True, timeout=None)
async def confirm(ctx: Context) -> None:
    """Go ahead with what I have just asked you about."""
    call = ctx.room.store.connection.call
    pending = await call("GET", ctx.pending_key)
    asked = Invoked.model_validate_json(pending) if pending else None
    # A button names the question that it was under, so an old one cannot confirm a newer question.
    named = ctx.event.arguments.get("question") if isinstance(ctx.event, Invoked) else None
    if asked is None or named not in (None, asked.id) or not await call("DEL", ctx.pending_key):
        raise BacktalkError("You have nothing to confirm here. A question lapses after a minute.")
    await ctx.dispatcher.run_confirmed(ctx, asked)


def _entry(ctx: Context, command: Command, description: str, *, marked: bool = False) -> str:
    audience = " (moderators)" if marked and command.moderator else ""
    return f"{ctx.prefix}{command.usage}{audience} — {description.replace('{prefix}', ctx.prefix)}"
