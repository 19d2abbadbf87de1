"""Showing and changing a channel's settings."""

from typing import get_args

from backtalk import Context, Rest, SettingName, command, counted


@command
async def settings(ctx: Context) -> str:
    """Show this channel's settings."""
    return "\n".join(f"{name}: {ctx.room.settings.shown(name)}" for name in get_args(SettingName))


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
    room, surplus = ctx.room, 0
    if room.settings.changed(name, value).keeps_less_than(room.settings):
        surplus = await room.surplus(name, value)
        await ctx.confirm(
            f"This erases {counted(surplus, 'message')} now, and any that later pass the limit."
        )
    await room.set(name, value, by=ctx.author.id)
    if name == "prefix":
        return f"prefix is now {ctx.prefix} as in {ctx.prefix}help"
    sentences = [f"{name} is now {room.settings.shown(name)}."]
    if surplus:
        sentences.append(f"Erased {counted(surplus, 'message')}.")
    if name == "keep" and room.capacity < room.settings.keep:
        sentences.append(f"My operator allows no more than {room.capacity:,}, though.")
    return " ".join(sentences)
