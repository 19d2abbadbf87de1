"""Blocked words and ignored people. A channel obeys its own lists and its server's."""

from typing import Literal

from backtalk import Context, UsageError, User, command, plain_form
from backtalk_bots.markov.wording import name_of

Scope = Literal["server"] | None
LONGEST_BLOCKED = 100


@command(moderator=True, private=True)
async def block(ctx: Context, word: str = "", scope: Scope = None) -> str | None:
    """Never learn or say a word. Alone, list the blocked words.

    Put a phrase in quotation marks. What I learned earlier stays stored; {prefix}forget word erases it.
    """
    if not word:
        words = ", ".join(sorted(ctx.room.blocked.words))
        await ctx.reply("Blocked here:" if words else "No words are blocked here.", spoiler=words)
        return None
    await ctx.room.block(_as_listed(word), server=await _server_wide(ctx, scope))
    return f"Blocked {_where(scope)}: I will neither learn nor say it."


@command(moderator=True, private=True)
async def unblock(ctx: Context, word: str = "", scope: Scope = None) -> str | None:
    """Allow a blocked word again."""
    if not word:
        return await block.handler(ctx)
    word, server = _as_listed(word), await _server_wide(ctx, scope)
    if word not in ctx.room.blocked.words:
        return "That word is not blocked here."
    await ctx.room.block(word, False, server=server)
    return _still_listed(scope) if word in ctx.room.blocked.words else f"Unblocked {_where(scope)}."


@command(moderator=True, private=True)
async def ignore(ctx: Context, user: User | None = None, scope: Scope = None) -> str:
    """Neither learn from nor answer someone. Alone, list them.

    Their privacy commands still work. What I learned earlier stays; {prefix}forget user erases it.
    """
    if user is None:
        names = ", ".join(sorted(map(ctx.room.blocked.mask, ctx.room.ignored.values())))
        return f"Ignored here: {names}" if names else "Nobody is ignored here."
    await ctx.room.ignore(user, server=await _server_wide(ctx, scope))
    return f"Ignoring {name_of(ctx, user)} {_where(scope)}."


@command(moderator=True, private=True)
async def unignore(ctx: Context, user: User | None = None, scope: Scope = None) -> str | None:
    """Listen to an ignored person again."""
    if user is None:
        return await ignore.handler(ctx)
    server = await _server_wide(ctx, scope)
    if user.id not in ctx.room.ignored:
        return "That person is not ignored here."
    await ctx.room.ignore(user, False, server=server)
    if user.id in ctx.room.ignored:
        return _still_listed(scope)
    return f"No longer ignoring {name_of(ctx, user)} {_where(scope)}."


async def _server_wide(ctx: Context, scope: Scope) -> bool:
    if scope:
        await ctx.require_server_moderator()
    return scope is not None


def _as_listed(word: str) -> str:
    plain = plain_form(word)
    if not 0 < len(plain) <= LONGEST_BLOCKED:
        raise UsageError(f"WORD should be 1 to {LONGEST_BLOCKED} characters.")
    return plain


def _where(scope: Scope) -> str:
    return "across the server" if scope else "here"


def _still_listed(scope: Scope) -> str:
    if scope:
        return "This channel's own list still has that: repeat the command without the word server."
    return "The server's list still has that: repeat the command with the word server at the end."
