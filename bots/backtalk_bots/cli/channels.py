"""The operator's commands on channels: stats, export and forget."""

import json
import sys
from collections.abc import Sequence

from backtalk.chain import contents, timeline
from backtalk.chain.record import Record, moment
from backtalk.errors import BacktalkError
from backtalk.events import Channel
from backtalk.privacy.selection import Selection
from backtalk.room import Room
from backtalk.store import Store
from backtalk.text.cleaning import printable
from backtalk.text.counting import counted
from backtalk.upkeep.plugin_data import mentions


async def stats(store: Store, channel: str | None, as_json: bool) -> None:
    room = await store.room_named(channel or "main")
    others = [] if channel else [one for one in await _all_rooms(store) if one.book is not room.book]
    counts = {one.channel: await one.counts() for one in [room, *others]}
    top = await room.top_words(10)
    if as_json:
        first, *rest = [
            {"channel": one.key, "name": one.name, **tally._asdict()} for one, tally in counts.items()
        ]
        print(json.dumps({**first, "top_words": dict(top), **({} if channel else {"others": rest})}))
        return
    for one, (messages, words, authors) in counts.items():
        if messages or one != room.channel or not others:
            parts = (counted(messages, "message"), counted(words, "word"), counted(authors, "author"))
            name = f" ({' '.join(printable(one.name).split())})" if one.name else ""
            print(f"{one.key}{name}: {', '.join(parts)}")
        if top and one == room.channel:
            print("  top words: " + ", ".join(f"{word} ({times:,})" for word, times in top))


async def export(store: Store, channel: str | None, user: str | None, everywhere: bool) -> None:
    exported = False
    for room in await _chosen_rooms(store, channel, user, everywhere):
        chain = room.chain
        numbers = await (timeline.everything(chain) if user is None else _numbers_by(room, user))
        async for some in chain.stream(numbers):
            authors = await contents.users(chain, list({record.author for _, record in some}))
            names, key = {author.id: author.name for author in authors}, room.channel.key * everywhere
            sys.stdout.write("".join([_json_line(record, names[record.author], key) for _, record in some]))
            exported = True
    if not exported:
        print("There is nothing to export.", file=sys.stderr)


async def forget(store: Store, channel: str | None, user: str | None, everywhere: bool, yes: bool) -> None:
    if channel is None and not everywhere:
        raise BacktalkError("Say where to erase: give --channel KEY, or --all with --user ID.")
    rooms = await _chosen_rooms(store, channel, user, everywhere)
    # Only an exact id will do: a name could be someone else's.
    counts = {
        room: await room.size() if user is None else len(await _numbers_by(room, user)) for room in rooms
    }
    holding = [
        room
        for room in rooms
        if counts[room]
        or (everywhere and user and await mentions(store.connection, room.id, printable(user)))
    ]
    if user is not None and not holding:
        place = "any channel" if everywhere else rooms[0].channel.key
        raise BacktalkError(f"No author has the id {user!r} in {place} in {store.name}.")
    whose = "" if user is None else f" by {printable(user)}"
    place = counted(len(holding), "channel") if everywhere else rooms[0].channel.key
    where = f"{whose} from {place} in {store.name}"
    if not yes and not _agreed(f"Erase {counted(sum(counts.values()), 'message')}{where}?"):
        raise BacktalkError("Nothing was erased.")
    if user is None:
        count = await rooms[0].wipe()
    elif everywhere:  # As if they had said `forget me`, so plugins hear of it too.
        platforms = {room.channel.platform for room in holding}
        count = sum([(await store.erasure.forget(platform, user)).messages for platform in platforms])
    else:
        count = await rooms[0].erase(Selection(author=user))
    await store.connection.saved()
    print(f"Erased {counted(count, 'message')}{where}.")


async def _chosen_rooms(store: Store, channel: str | None, user: str | None, everywhere: bool) -> list[Room]:
    if everywhere:
        if user is None or channel is not None:
            raise BacktalkError("--all is one person in every channel: give --user ID, and no --channel.")
        return await _all_rooms(store)
    room = await store.room_named("main" if channel is None else channel)
    if not room.id:
        raise BacktalkError(f"There is no channel {room.channel.key} in {store.name}.")
    return [room]


async def _all_rooms(store: Store) -> list[Room]:
    return [await store.room(Channel(key=key)) for key in await store.channel_keys()]


async def _numbers_by(room: Room, author: str) -> Sequence[int]:
    return await room.chain.every_number("authors", [author.encode(errors="replace")])


def _agreed(question: str) -> bool:
    if not sys.stdin.isatty():
        raise BacktalkError(f"{question} Nothing was erased: add --yes to go ahead.")
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


_encode = json.JSONEncoder(ensure_ascii=False).encode


def _json_line(record: Record, name: str, channel: str) -> str:
    fields = {
        "channel": channel,
        "id": record.id,
        "author": record.author,
        "name": name,
        "time": _iso(record.time),
        "edited": record.edited and _iso(record.edited),
        "thread": record.thread,
        "edit_ids": record.edit_ids,
        "text": record.text,
    }
    return _encode({field: value for field, value in fields.items() if value}) + "\n"


def _iso(milliseconds: int) -> str:
    return moment(milliseconds).isoformat(timespec="milliseconds").replace(".000", "").replace("+00:00", "Z")
