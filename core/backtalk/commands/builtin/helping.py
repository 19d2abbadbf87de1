"""`help`: a few lines for members, and the rest on request."""

from backtalk.commands.context import Context
from backtalk.commands.declaration import command
from backtalk.errors import BacktalkError
from backtalk.grammar.command import Command
from backtalk.grammar.parameters import Rest
from backtalk.grammar.parsing import recognise
from backtalk.markdown import Markdown

MOST_EXPLAINED = 8
"""Past this many, commands are only named, and subcommands are the first to be."""
NEW_LINE = Markdown("\n")
FOR_MODERATORS = ("moderators", "moderator", "mods", "mod")


@command(private=True, direct=True)
async def help_(ctx: Context, command: Rest = "") -> Markdown:
    """List the commands, or explain one. {prefix}help moderators lists the moderators' commands."""
    every = [member for one in ctx.commands.values() for member in one.family()]
    if not command:
        return _overview(ctx, [member for member in every if not member.moderator])
    if found := recognise(ctx.prefix + command.removeprefix(ctx.prefix), ctx.prefix, ctx.commands):
        return NEW_LINE.join(_explained(ctx, member) for member in found[0].family())
    if command.lower() in FOR_MODERATORS:
        return NEW_LINE.join(_entry(ctx, member, member.summary) for member in every if member.moderator)
    raise BacktalkError(f"I have no such command. {ctx.prefix}help lists them.")


def _overview(ctx: Context, commands: list[Command]) -> Markdown:
    builtin = ctx.runtime.owners[help_]
    own = [one for one in commands if ctx.runtime.owners[one] != builtin]
    explained = sorted(own, key=lambda one: bool(one.parent))[:MOST_EXPLAINED]
    lines = [_entry(ctx, one, one.summary) for one in own if one in explained]
    groups = {
        "Also": [one.full_name for one in own if one not in explained],
        "Your messages": ["privacy", "mydata", "forget me", "optout", "optin"],
        "More": ["settings", "help COMMAND", "help moderators"],
    }
    for title, names in groups.items():
        if typed := Markdown(", ").join(_typed(ctx, name) for name in names):
            lines.append(Markdown("**{}:** {}").format(title, typed))
    return NEW_LINE.join(lines)


def _explained(ctx: Context, command: Command) -> Markdown:
    settings = "\n".join(f"{one.name}: {one.help}" for one in ctx.room.settings.declared.values())
    return _entry(
        ctx, command, command.help.replace("{settings}", settings), " (moderators)" * command.moderator
    )


def _entry(ctx: Context, command: Command, description: str, audience: str = "") -> Markdown:
    return _typed(ctx, command.usage) + f"{audience} — {description.replace('{prefix}', ctx.prefix)}"


def _typed(ctx: Context, command: str) -> Markdown:
    return Markdown("`{}`").format(ctx.prefix + command)
