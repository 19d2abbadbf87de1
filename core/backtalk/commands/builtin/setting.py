"""Showing and changing settings: the core's, and any that plugins declare."""

from collections.abc import Sequence
from dataclasses import replace

from backtalk.commands.builtin.scopes import Scope, labels, rooms_in, tally
from backtalk.commands.builtin.sharing import set_source
from backtalk.commands.context import Context
from backtalk.commands.declaration import command
from backtalk.errors import BacktalkError
from backtalk.events import Event
from backtalk.grammar.parameters import Rest
from backtalk.markdown import Markdown
from backtalk.room import Room
from backtalk.rules.settings import Origin
from backtalk.text.counting import counted
from backtalk.text.lists import QUOTED


@command(overridable=True)
async def settings(ctx: Context, scope: Scope = None) -> Markdown:
    """Show this channel's settings and where each comes from, or the server's."""
    if scope:
        rooms = await rooms_in(ctx, scope)
        names = (name for name in ctx.room.settings.declared if name != "source")
        return Markdown("\n").join(_servers_line(ctx, name, rooms) for name in names)
    return Markdown("\n").join(_line(ctx, name) for name in ctx.room.settings.declared)


@command(moderator=True, private=True, overridable=True, timeout=None)
async def set_(ctx: Context, name: str, value: Rest, scope: Scope = None) -> str:
    """Change a setting. The value default drops this channel's own.

    With server, it holds in every channel that has no value of its own.

    {settings}
    """
    value = quoted[1] if (quoted := QUOTED.fullmatch(value)) else value
    server = await ctx.is_server_wide(scope)
    if name == "source":
        if server:
            raise BacktalkError("Each channel has a source of its own, so leave out the word server.")
        return await set_source(ctx, value)
    room, setting = ctx.room, ctx.room.settings.declared[name]
    shown = replace(room.settings, own={}).changed(name, value, server=True).shown(name)
    surplus = await _confirmed_surplus(ctx, name, value, scope) if name in ("keep", "expire") else 0
    await room.set(name, value, by=ctx.author.id, server=server)

    shown = ctx.room.blocked.mask(shown if server else room.settings.shown(name))
    example = f" as in {shown}help" if name == "prefix" else ""
    sentences = [f"{name} is now {shown}{example}{' across the server' * server}{'' if example else '.'}"]
    if server and room.settings.origin(name) == "channel":
        sentences.append(f"This channel keeps its own value until you say {ctx.prefix}set {name} default.")
    if surplus:
        sentences.append(f"Erased {counted(surplus, 'message')}.")
    if name == "keep" and room.capacity < room.settings.keep:
        sentences.append(f"My operator allows no more than {room.capacity:,}, though.")
    if setting.on_change:
        for one in await rooms_in(ctx, scope):
            remark = await setting.on_change(_context_in(ctx, one, ctx.runtime.owners[setting]))
            sentences += [remark] if remark and one.entry is room.entry else []
    return " ".join(sentences)


async def _confirmed_surplus(ctx: Context, name: str, value: str, scope: Scope) -> int:
    """How many messages a change of `keep` or `expire` erases. A lower limit is confirmed even if none."""
    counts = {}
    for room in await rooms_in(ctx, scope) or [ctx.room]:
        proposed = room.settings.changed(name, value, server=bool(scope))
        if proposed.keeps_less_than(room.settings):
            counts[room.channel] = await ctx.runtime.store.retention.surplus(room.chain, proposed)
    total = sum(counts.values())
    if counts:
        where = f" in {await tally(ctx, counts)}" if scope and total else ""
        await ctx.confirm(
            f"This erases {counted(total, 'message')} now{where}, and any that later pass the limit."
        )
    return total


def _line(ctx: Context, name: str) -> Markdown:
    """A setting, its value, and where that comes from."""
    room = ctx.room
    value, origin = room.settings.shown(name), room.settings.origin(name)
    if name == "source":
        sources = labels(ctx, [source.channel for source in room.sources])
        value, origin = (sources, "channel") if room.other_sources else ("this channel", "default")
    return _formatted(ctx, name, value, origin)


def _servers_line(ctx: Context, name: str, rooms: Sequence[Room]) -> Markdown:
    """The value for the channels that have none of their own, and how many do have one."""
    inherited = replace(ctx.room.settings, own={})
    line = _formatted(ctx, name, inherited.shown(name), inherited.origin(name))
    own = sum(room.settings.origin(name) == "channel" for room in rooms)
    return line + f", and set separately in {counted(own, 'channel')}" if own else line


def _formatted(ctx: Context, name: str, value: str, origin: Origin) -> Markdown:
    """A value that someone has changed is bold."""
    line = Markdown("`{}`: {} ({})" if origin == "default" else "`{}`: **{}** ({})")
    return line.format(name, ctx.room.blocked.mask(value), "set here" if origin == "channel" else origin)


def _context_in(ctx: Context, room: Room, plugin: str) -> Context:
    if room.entry is ctx.room.entry:
        return replace(ctx, plugin=plugin)
    return Context(ctx.runtime, room, Event(channel=room.channel), plugin=plugin)
