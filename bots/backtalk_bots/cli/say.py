"""`backtalk say`. Every subcommand loads this file, so it imports the core only once it runs."""

from dataclasses import replace
from typing import TYPE_CHECKING, Annotated, NamedTuple

from typer import Option

from backtalk.errors import BacktalkError
from backtalk_bots.cli.options import Channel
from backtalk_bots.cli.running import with_store

if TYPE_CHECKING:
    from backtalk.events import User
    from backtalk.room import Room
    from backtalk.speech.choosing import Choice
    from backtalk.store import Store

AT_ONCE = 200
EXPLAINED = 5
PATIENCE = 60
"""Seconds for a guided answer. Here no conversation is waiting for it."""


class Wanted(NamedTuple):
    seed: str
    user: str | None
    prompt: str | None
    sentences: int
    raw: bool
    explain: bool
    order: int | None


def say(
    channel: Channel = "main",
    seed: Annotated[str, Option(metavar="WORDS", help="A word or phrase to include.")] = "",
    user: Annotated[str | None, Option("--as", metavar="USER", help="Imitate this person.")] = None,
    count: Annotated[int, Option("-n", metavar="COUNT", min=1, help="How many sentences.")] = 1,
    raw: Annotated[bool, Option("--raw", help="One plain walk each, with no ranking.")] = False,
    to: Annotated[
        str | None, Option(metavar="PROMPT", help="Answer this, as if it were said in chat.")
    ] = None,
    explain: Annotated[bool, Option("--explain", help="Show the best candidates, and their scores.")] = False,
    order: Annotated[int | None, Option(metavar="1|2", min=1, max=2, help="Words of context.")] = None,
) -> None:
    """Print sentences, one a line."""
    if to is not None and (seed or user is not None or raw):
        raise BacktalkError("An answer has no --seed, --as or --raw, so leave those out, or leave out --to.")
    if raw and explain:
        raise BacktalkError("A --raw walk has no score to --explain.")
    with_store(_say, channel, Wanted(seed, user, to, count, raw, explain, order))


async def _say(store: "Store", channel: str, wanted: Wanted) -> None:
    from backtalk.speech.request import Cue

    seed, user, prompt, count, raw, explain, order = wanted
    room = await _taught_room(store, channel)
    if user is not None and room.mimic != "all":
        raise BacktalkError(f"This channel's moderators have set mimic to {room.mimic}.")
    author = None if user is None else (await _author(room.sources, user)).id
    speaker = replace(room.operators_speaker, order=order or room.settings.order)
    if prompt is not None and room.guide:
        room.guide.deadline = PATIENCE
        await room.guide.load(*speaker.chains)
    if raw:
        for done in range(0, count, AT_ONCE):
            print("\n".join(await speaker.raw(seed, author, min(count - done, AT_ONCE))))
        return
    shown = EXPLAINED if explain else 1
    for _ in range(count):
        asking = (
            speaker.remarks(seed, author, shown) if prompt is None else speaker.answers(Cue(prompt), shown)
        )
        choices = await asking
        print(choices[0].sentence, *map(_explained, choices if explain else ()), sep="\n")


def _explained(choice: "Choice") -> str:
    parts = sorted(choice.parts.items(), key=lambda part: -abs(part[1]))
    return "\n".join(
        [f"\n{choice.score:+.2f}  {choice.sentence}", *(f"  {points:+.2f}  {name}" for name, points in parts)]
    )


async def _taught_room(store: "Store", channel: str) -> "Room":
    room = await store.room_named(channel)
    if not any([await source.size() for source in room.sources]):
        raise BacktalkError(f"Nothing has been learned in {_keys(room.sources)} yet: import or chat first.")
    return room


async def _author(sources: "list[Room]", typed: str) -> "User":
    from backtalk.chain import contents
    from backtalk.events import User
    from backtalk.grammar.people import named_first
    from backtalk.text.cleaning import printable

    typed = printable(typed).strip()
    known: list[User] = []
    for source in sources if typed else ():
        if await source.chain.numbers("authors", typed.encode(), pages=1):
            return User(id=typed)
        known += await contents.authors_like(source.chain, typed.split()[0])
    found = named_first(typed, known)
    if found is None or found[1]:
        raise BacktalkError(f"Nothing by {typed!r} has been learned in {_keys(sources)}.")
    return found[0]


def _keys(rooms: "list[Room]") -> str:
    return " or ".join(room.channel.key for room in rooms)
