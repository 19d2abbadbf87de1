"""`backtalk say`. Every subcommand loads this file, so it imports the core only once it runs."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated

from typer import Option

from backtalk.errors import BacktalkError
from backtalk_bots.cli.options import Channel
from backtalk_bots.cli.running import with_store

if TYPE_CHECKING:
    from backtalk.events import User
    from backtalk.room import Room
    from backtalk.store import Store

AT_ONCE = 200


def say(
    channel: Channel = "main",
    seed: Annotated[str, Option(metavar="WORDS", help="A word or phrase to include.")] = "",
    user: Annotated[str | None, Option("--as", metavar="USER", help="Imitate this person.")] = None,
    count: Annotated[int, Option("-n", metavar="COUNT", min=1, help="How many sentences.")] = 1,
    raw: Annotated[bool, Option("--raw", help="One plain walk each, with no ranking or filtering.")] = False,
    order: Annotated[int | None, Option(metavar="1|2", min=1, max=2, help="Words of context.")] = None,
) -> None:
    """Print sentences, one a line."""
    with_store(_say, channel, seed, user, count, raw, order)


async def _say(
    store: "Store", channel: str, seed: str, user: str | None, count: int, raw: bool, order: int | None
) -> None:
    room = await _taught_room(store, channel)
    if user is not None and room.mimic != "all":
        raise BacktalkError(f"This channel's moderators have set mimic to {room.mimic}.")
    author = None if user is None else (await _author(room.source, user)).id
    speaker = replace(room.operators_speaker, order=order or room.settings.order)
    generate = speaker.raw if raw else speaker.say_several
    for done in range(0, count, AT_ONCE):
        print("\n".join(await generate(seed, author, min(count - done, AT_ONCE))))


async def _taught_room(store: "Store", channel: str) -> "Room":
    room = await store.room_named(channel)
    if not await room.source.size():
        raise BacktalkError(
            f"Nothing has been learned in {room.source.channel.key} yet: import or chat first."
        )
    return room


async def _author(room: "Room", typed: str) -> "User":
    from backtalk.chain import contents
    from backtalk.events import User
    from backtalk.grammar.people import named_first
    from backtalk.text.cleaning import printable

    typed = printable(typed).strip()
    if typed and await room.chain.numbers("authors", typed.encode(), pages=1):
        return User(id=typed)
    found = named_first(typed, await contents.authors_like(room.chain, typed.split()[0])) if typed else None
    if found is None or found[1]:
        raise BacktalkError(f"Nothing by {typed!r} has been learned in {room.channel.key}.")
    return found[0]
