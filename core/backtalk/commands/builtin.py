"""The commands that every bot has."""

from backtalk.commands.context import Context
from backtalk.commands.declaration import Command, command
from backtalk.commands.parameters import Rest
from backtalk.errors import BacktalkError
from backtalk.events import Invoked


@command(private=True, direct=True)
async def help_(ctx: Context, command: Rest = "") -> str:
    """List the commands, or explain one."""
    if command:
        found = ctx.commands.get(command.removeprefix(ctx.prefix).lower().partition(" ")[0])
        if found is None:
            raise BacktalkError(f"I have no such command. {ctx.prefix}help lists them.")
        return "\n".join(_entry(ctx, member, member.help, marked=True) for member in found.family())
    every = [member for command_ in ctx.commands.values() for member in command_.family()]
    return "\n".join(
        [
            *(_entry(ctx, member, member.summary) for member in every if not member.moderator),
            "For moderators:",
            *(_entry(ctx, member, member.summary) for member in every if member.moderator),
        ]
    )


@command(private=True, direct=True, urgent=True, timeout=None)
async def confirm(ctx: Context) -> None:
    """Go ahead with what I have just asked you about."""
    pending = await ctx.room.store.connection.call("GETDEL", ctx.pending_key)
    if pending is None:
        raise BacktalkError("You have nothing to confirm here. A question lapses after a minute.")
    await ctx.dispatcher.run_confirmed(ctx, Invoked.model_validate_json(pending))


def _entry(ctx: Context, command: Command, description: str, *, marked: bool = False) -> str:
    audience = " (moderators)" if marked and command.moderator else ""
    return f"{ctx.prefix}{command.usage}{audience} — {description.replace('{prefix}', ctx.prefix)}"
