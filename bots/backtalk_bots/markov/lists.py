"""Blocked words and ignored people. A channel obeys its own lists and its server's."""

from backtalk import Context, Rest, Scope, UsageError, User, command, counted, listed_form, read_list

LONGEST_BLOCKED = 100


@command(moderator=True, private=True, erases=False)
async def block(ctx: Context, word: Rest = "", scope: Scope = None) -> str | None:
    """Never learn or say some words. Alone, list them.

    Put commas between words, and a phrase in quotation marks. * at either end stands for any letters.
    What I learned earlier stays stored; {prefix}forget word erases it.
    """
    if not word:
        listed = ", ".join(sorted(ctx.room.blocked.words))
        await ctx.reply("Blocked here:" if listed else "No words are blocked here.", spoiler=listed)
        return None
    words = _as_listed(ctx, word)
    await ctx.room.block(*words, server=await ctx.is_server_wide(scope))
    if len(words) == 1:
        return f"Blocked {_where(scope)}: I will neither learn nor say it."
    return f"Blocked {counted(len(words), 'word')} {_where(scope)}: I will neither learn nor say them."


@command(moderator=True, private=True, erases=False)
async def unblock(ctx: Context, word: Rest = "", scope: Scope = None) -> object:
    """Allow blocked words again."""
    if not word:
        return await block.handler(ctx)
    typed, server = _as_listed(ctx, word), await ctx.is_server_wide(scope)
    words = typed & ctx.room.blocked.words
    if not words:
        return "That word is not blocked here." if len(typed) == 1 else "Those words are not blocked here."
    await ctx.room.unblock(*words, server=server)
    if words & ctx.room.blocked.words:
        return _still_listed(scope)
    return (
        f"Unblocked {_where(scope)}." if words == typed else f"Unblocked the {len(words)} that I had listed."
    )


@command(moderator=True, private=True, erases=False, replied="user")
async def ignore(ctx: Context, user: list[User] | None = None, scope: Scope = None) -> str:
    """Neither learn from nor answer some people, or the one that you reply to. Alone, list them.

    Their privacy commands still work. What I learned earlier stays; {prefix}forget user erases it.
    """
    if not user:
        names = ", ".join(sorted(map(ctx.room.blocked.mask, ctx.room.ignored.values())))
        return f"Ignored here: {names}" if names else "Nobody is ignored here."
    await ctx.room.ignore(*user, server=await ctx.is_server_wide(scope))
    return f"Ignoring {', '.join(map(ctx.name_of, user))} {_where(scope)}."


@command(moderator=True, private=True, erases=False, replied="user")
async def unignore(ctx: Context, user: list[User] | None = None, scope: Scope = None) -> object:
    """Listen to ignored people again."""
    if not user:
        return await ignore.handler(ctx)
    server = await ctx.is_server_wide(scope)
    people = [one for one in user if one.id in ctx.room.ignored]
    if not people:
        return "That person is not ignored here." if len(user) == 1 else "Those people are not ignored here."
    await ctx.room.unignore(*people, server=server)
    if any(one.id in ctx.room.ignored for one in people):
        return _still_listed(scope)
    return f"No longer ignoring {', '.join(map(ctx.name_of, people))} {_where(scope)}."


def _as_listed(ctx: Context, text: str) -> set[str]:
    items = read_list(text)
    # Typed in chat, this could be a phrase or a list. A slash command's box holds one thing.
    if ctx.message and items == [text] and len(text.split()) > 1:
        raise UsageError("Put a phrase in quotation marks, or commas between separate words.")
    words = {listed_form(item) for item in items}
    if not words or not all(0 < len(word) <= LONGEST_BLOCKED for word in words):
        raise UsageError(f"Each WORD should be 1 to {LONGEST_BLOCKED} characters.")
    return words


def _where(scope: Scope) -> str:
    return "across the server" if scope else "here"


def _still_listed(scope: Scope) -> str:
    if scope:
        return "This channel's own list still has that: repeat the command without the word server."
    return "The server's list still has that: repeat the command with the word server at the end."
