"""Letting one channel talk from other channels' chains.

Both sides hold each link: one lists the other's key in its `source` setting, a key to a line, and the other
lists it as shared with. So either can end it, and it ends by itself with either's data.
"""

from collections.abc import Iterable, Sequence

from backtalk.events import Channel
from backtalk.rules.directory import Directory
from backtalk.rules.entry import RoomEntry


def obstacle(entry: RoomEntry, source: RoomEntry) -> str:
    """Why a channel may not talk from another, if it may not."""
    here, there = entry.channel, source.channel
    other_server = here.server and there.server and here.server != there.server
    if here.platform != there.platform or other_server or here.direct or there.direct:
        return "The source must be another channel of this server and platform."
    if there.encrypted and not here.encrypted:
        return "That room is encrypted and this one is not, so its words must stay there."
    if there.age_restricted and not here.age_restricted:
        return "That channel is age-restricted and this one is not, so its words must stay there."
    if source.rules.lost is not None:
        return "I am no longer in that channel."
    if set(source.rules.sources) - {there.key}:
        return "That channel talks from another one, and sources do not chain."
    if entry.rules.shared_with:
        return "Other channels talk from this one, and sources do not chain."
    return ""


def sources_of(directory: Directory, entry: RoomEntry) -> list[RoomEntry]:
    """The channels that one talks from, as last seen: those that all still allows, or else itself."""

    def is_allowed(source: RoomEntry) -> bool:
        return entry.channel.key in source.rules.shared_with and not obstacle(entry, source)

    own = entry.channel.key
    named = [entry if key == own else directory.last_seen(Channel(key=key)) for key in entry.rules.sources]
    return [source for source in named if source is entry or is_allowed(source)] or [entry]


async def talk_from(directory: Directory, entry: RoomEntry, sources: Sequence[RoomEntry]) -> None:
    """Have a channel talk from these in place of its earlier sources, or with none from its own chain."""
    shared, keys = f"shared:{entry.channel.key}", [source.channel.key for source in sources]
    for key in set((await entry.read()).sources) - {*keys, entry.channel.key}:
        if (former := await directory.open(Channel(key=key))).id:
            await former.amend({shared: None})
    for source in sources:
        if source.channel.key != entry.channel.key:
            await source.amend({shared: ""})
    await _set_sources(entry, keys)


async def end_all(directory: Directory, source: RoomEntry) -> None:
    """Have no channel talk from this one."""
    for key in (await source.read()).shared_with:
        entry = await directory.open(Channel(key=key))
        await source.amend({f"shared:{key}": None})
        await _set_sources(entry, [one for one in entry.rules.sources if one != source.channel.key])


async def follow_move(directory: Directory, entry: RoomEntry, old_key: str) -> None:
    """Tell the other side of each link that a channel has a new key."""
    new_key = entry.channel.key
    for key in (new_key, *entry.rules.shared_with):
        other = await directory.open(Channel(key=key))
        await _set_sources(other, [new_key if one == old_key else one for one in other.rules.sources])
    for key in entry.rules.sources:
        source = await directory.open(Channel(key=key))
        if old_key in source.rules.shared_with:
            await source.amend({f"shared:{old_key}": None, f"shared:{new_key}": ""})


async def _set_sources(entry: RoomEntry, keys: Iterable[str]) -> None:
    wanted = tuple(dict.fromkeys(keys))
    wanted = () if wanted == (entry.channel.key,) else wanted
    if wanted != entry.rules.sources:
        await entry.amend({"set:source": "\n".join(wanted) or None})
