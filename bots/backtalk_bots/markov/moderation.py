"""A moderator's controls: the learning switch, the lists and the settings."""

from contextlib import suppress
from typing import Literal

from backtalk import BacktalkError, Channel, Context, Reply, Rest, Room, UsageError, User, command
from backtalk.settings import SettingName
from backtalk.text.wordlist import plain_form
from backtalk_bots.markov.wording import counted, ways_out

Scope = Literal["server"] | None
LONGEST_BLOCKED = 100


@command(moderator=True, private=True, timeout=None)
async def learn(ctx: Context, state: Literal["on", "off"], scope: Scope = None) -> str | None:
    """Start or stop learning here. Stopping keeps what I know.

    With server, on covers the channels that everyone can read now, and off covers them all.
    """
    if not await _server_wide(ctx, scope):
        await ctx.room.set_learning(state == "on", ctx.time)
        if state == "off":
            return f"Learning is off. I keep what I know; {ctx.prefix}forget erases it."
        await ctx.reply(_notice(ctx.room), private=False)
        return None
    store, server = ctx.room.store, ctx.channel.server
    if state == "off":
        rooms = await store.rooms_of_server(ctx.channel.platform, server)
        for room in rooms:
            await room.set_learning(False)
        return f"Learning is off in {counted(len(rooms), 'channel')}. I keep what I know."
    started = [
        await _start_with_notice(ctx, channel) for channel in await ctx.adapter.public_channels(server)
    ]
    silent = (
        f" I left out {started.count(False):,} where I could not post the notice." if False in started else ""
    )
    return f"Learning is on in {counted(sum(started), 'channel')}.{silent}"


@command(moderator=True, private=True)
async def block(ctx: Context, word: str = "", scope: Scope = None) -> str | None:
    """Never learn or say a word. Alone, list the blocked words.

    Put a phrase in quotation marks. What I learned earlier stays stored; {prefix}forget word erases it.
    """
    if not word:
        words = ", ".join(sorted(ctx.room.blocked.words))
        await ctx.reply("Blocked here:" if words else "No words are blocked here.", spoiler=words)
        return None
    await ctx.room.block(_blockable(word), server=await _server_wide(ctx, scope))
    return f"Blocked {_where(scope)}: I will neither learn nor say it."


@command(moderator=True, private=True)
async def unblock(ctx: Context, word: str = "", scope: Scope = None) -> str | None:
    """Allow a blocked word again."""
    if not word:
        return await block.handler(ctx)
    if _blockable(word) not in ctx.room.blocked.words:
        return "That word is not blocked here."
    await ctx.room.block(_blockable(word), False, server=await _server_wide(ctx, scope))
    return _lifted("Unblocked", scope, still=_blockable(word) in ctx.room.blocked.words)


@command(moderator=True, private=True)
async def ignore(ctx: Context, user: User | None = None, scope: Scope = None) -> str:
    """Neither learn from nor answer someone. Alone, list them.

    Their privacy commands still work. What I learned earlier stays; {prefix}forget user erases it.
    """
    if user is None:
        names = ", ".join(sorted(map(ctx.room.blocked.mask, ctx.room.ignored.values())))
        return f"Ignored here: {names}" if names else "Nobody is ignored here."
    await ctx.room.ignore(user, server=await _server_wide(ctx, scope))
    return f"Ignoring {ctx.room.blocked.mask(str(user))} {_where(scope)}."


@command(moderator=True, private=True)
async def unignore(ctx: Context, user: User | None = None, scope: Scope = None) -> str | None:
    """Listen to an ignored person again."""
    if user is None:
        return await ignore.handler(ctx)
    if user.id not in ctx.room.ignored:
        return "That person is not ignored here."
    await ctx.room.ignore(user, False, server=await _server_wide(ctx, scope))
    return _lifted("No longer ignored", scope, still=user.id in ctx.room.ignored)


@command(moderator=True, private=True, timeout=None)
async def set_(ctx: Context, name: SettingName, value: Rest) -> str:
    """Change a setting of this channel.

    talk on|off: whether I say things of my own.

    chance 2%: how often I join in unasked, at most once a minute.

    keep 50000: how many messages I keep. expire 90d|never: how long I keep them.

    length 30: the most words in a reply. order 1|2: words of context, where 1 is wilder.

    links on|off: whether I learn links. mimic self|all|off: whom people may imitate.

    prefix !: how commands begin.
    """
    surplus = await ctx.room.surplus(name, value)
    if surplus or ctx.room.settings.changed(name, value).keeps_less_than(ctx.room.settings):
        await ctx.confirm(
            f"This erases {counted(surplus, 'message')} now, and others as they pass the limit."
        )
    await ctx.room.set(name, value, by=ctx.author.id)
    erased = f" Erased {counted(surplus, 'message')}." if surplus else ""
    return f"{name} is now {ctx.room.settings.shown(name)}{'' if name == 'prefix' else '.'}{erased}"


async def _server_wide(ctx: Context, scope: Scope) -> bool:
    if scope:
        await ctx.require_server_moderator()
    return scope is not None


async def _start_with_notice(ctx: Context, channel: Channel) -> bool:
    """Nobody is learned from without being told, so the notice comes first."""
    room = await ctx.room.store.room(channel)
    await room.refresh()
    with suppress(BacktalkError):
        await ctx.adapter.send(Reply(channel=channel, text=_notice(room)))
        await room.set_learning(True, ctx.time)
    return room.learning


def _notice(room: Room) -> str:
    warning = " My store is not end-to-end encrypted, unlike this room." if room.channel.encrypted else ""
    return (
        "Learning is on. From now on I store the text, author and time of this channel's messages, and remix "
        f"them here and nowhere else.{warning} {ways_out(room.settings.prefix)}"
    )


def _blockable(word: str) -> str:
    plain = plain_form(word)
    if not 0 < len(plain) <= LONGEST_BLOCKED:
        raise UsageError(f"WORD should be 1 to {LONGEST_BLOCKED} characters.")
    return plain


def _where(scope: Scope) -> str:
    return "across the server" if scope else "here"


def _lifted(done: str, scope: Scope, *, still: bool) -> str:
    if not still:
        return f"{done} {_where(scope)}."
    if scope:
        return "It is off the server's list, but still on this channel's own: say that again without server."
    return "It is still on the server's list: say that again with server at the end."
