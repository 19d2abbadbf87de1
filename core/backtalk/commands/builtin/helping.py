"""`help`: a few lines for members, and the rest on request."""

from backtalk.commands.context import Context
from backtalk.commands.declaration import command
from backtalk.errors import BacktalkError
from backtalk.grammar.command import Command
from backtalk.grammar.parameters import Rest
from backtalk.grammar.parsing import recognise

MOST_EXPLAINED = 8
"""Past this many, commands are only named."""
FOR_MODERATORS = ("moderators", "moderator", "mods", "mod")


@command(private=True, direct=True)
async def help_(ctx: Context, command: Rest = "") -> str:
    """List the commands, or explain one. {prefix}help moderators lists the moderators' commands."""
    every = [member for one in ctx.commands.values() for member in one.family()]
    if not command:
        return _overview(ctx, [member for member in every if not member.moderator])
    if found := recognise(ctx.prefix + command.removeprefix(ctx.prefix), ctx.prefix, ctx.commands):
        return "\n".join(_explained(ctx, member) for member in found[0].family())
    if command.lower() in FOR_MODERATORS:
        return "\n".join(_entry(ctx, member, member.summary) for member in every if member.moderator)
    raise BacktalkError(f"I have no such command. {ctx.prefix}help lists them.")


def _overview(ctx: Context, commands: list[Command]) -> str:
    prefix, builtin = ctx.prefix, ctx.runtime.owners[help_]
    own = [one for one in commands if ctx.runtime.owners[one] != builtin]
    lines = [_entry(ctx, one, one.summary) for one in own[:MOST_EXPLAINED]]
    if more := own[MOST_EXPLAINED:]:
        lines.append("Also: " + ", ".join(prefix + one.full_name for one in more))
    return "\n".join(
        [
            *lines,
            f"Your messages: {prefix}privacy, {prefix}forget me, {prefix}optout, {prefix}optin",
            f"More: {prefix}settings, {prefix}help COMMAND, {prefix}help moderators",
        ]
    )


def _explained(ctx: Context, command: Command) -> str:
    settings = "\n".join(f"{one.name}: {one.help}" for one in ctx.room.settings.declared.values())
    return _entry(
        ctx, command, command.help.replace("{settings}", settings), " (moderators)" * command.moderator
    )


def _entry(ctx: Context, command: Command, description: str, audience: str = "") -> str:
    return f"{ctx.prefix}{command.usage}{audience} — {description.replace('{prefix}', ctx.prefix)}"
