"""Letting one channel talk from another's chain.

Both sides hold the link: one has the `source` setting, and the other lists it as shared with. So either
can end it, and it ends by itself with either's data.
"""

from backtalk.events import Channel
from backtalk.rules.directory import Directory
from backtalk.rules.rulebook import Rulebook


def obstacle(book: Rulebook, source: Rulebook) -> str:
    """Why a channel may not talk from another, if it may not."""
    here, there = book.channel, source.channel
    other_server = here.server and there.server and here.server != there.server
    if here.platform != there.platform or other_server or here.direct or there.direct:
        return "The source must be another channel of this server and platform."
    if there.encrypted and not here.encrypted:
        return "That room is encrypted and this one is not, so its words must stay there."
    if there.age_restricted and not here.age_restricted:
        return "That channel is age-restricted and this one is not, so its words must stay there."
    if source.rules.lost is not None:
        return "I am no longer in that channel."
    if source.rules.settings.source:
        return "That channel talks from another one, and sources do not chain."
    if book.rules.shared_with:
        return "Other channels talk from this one, and sources do not chain."
    return ""


def source_of(directory: Directory, book: Rulebook) -> Rulebook | None:
    """The other channel that one talks from, as last seen, if all still allows that."""
    key = book.rules.settings.source
    source = key and directory.last_seen(Channel(key=key))
    if source and book.channel.key in source.rules.shared_with and not obstacle(book, source):
        return source
    return None


async def begin(directory: Directory, book: Rulebook, source: Rulebook) -> None:
    await end(directory, book)
    await source.amend({f"shared:{book.channel.key}": ""})
    await book.amend({"set:source": source.channel.key})


async def end(directory: Directory, book: Rulebook) -> None:
    """Have a channel talk from its own chain again."""
    if key := (await book.read()).settings.source:
        source = await directory.open(Channel(key=key))
        if source.id:
            await source.amend({f"shared:{book.channel.key}": None})
        await book.amend({"set:source": None})


async def end_all(directory: Directory, source: Rulebook) -> None:
    """Have no channel talk from this one."""
    for key in (await source.read()).shared_with:
        book = await directory.open(Channel(key=key))
        await source.amend({f"shared:{key}": None})
        if book.rules.settings.source == source.channel.key:
            await book.amend({"set:source": None})


async def follow_move(directory: Directory, book: Rulebook, old_key: str) -> None:
    """Tell the other side of each link that a channel has a new key."""
    for key in book.rules.shared_with:
        if (other := await directory.open(Channel(key=key))).rules.settings.source == old_key:
            await other.amend({"set:source": book.channel.key})
    if source_key := book.rules.settings.source:
        source = await directory.open(Channel(key=source_key))
        if old_key in source.rules.shared_with:
            await source.amend({f"shared:{old_key}": None, f"shared:{book.channel.key}": ""})
