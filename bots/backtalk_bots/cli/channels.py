"""The operator's commands on one channel: say, stats, export and forget."""

import json
import sys
from collections.abc import Sequence
from dataclasses import replace

from backtalk.chain import contents, timeline
from backtalk.chain.chain import Chain
from backtalk.chain.record import Record, moment
from backtalk.errors import BacktalkError
from backtalk.events import Channel, User
from backtalk.grammar.people import named_first
from backtalk.store.erasure import Selection
from backtalk.store.room import Room
from backtalk.store.store import Store
from backtalk.text.cleaning import printable
from backtalk.text.counting import counted

AT_ONCE = 200


async def say(
    store: Store, channel: str, seed: str, user: str | None, count: int, raw: bool, order: int | None
) -> None:
    room = await _taught_room(store, channel)
    if user is not None and room.settings.mimic != "all":
        raise BacktalkError(f"This channel's moderators have set mimic to {room.settings.mimic}.")
    author = None if user is None else (await _author(room, user)).id
    speaker = replace(room.speaker, order=order or room.settings.order)
    generate = speaker.raw if raw else speaker.say_several
    for done in range(0, count, AT_ONCE):
        print("\n".join(await generate(seed, author, min(count - done, AT_ONCE))))


async def stats(store: Store, channel: str | None, as_json: bool) -> None:
    room = await store.room(Channel.named(channel or "main"))
    others = [] if channel else [key for key in await store.channel_keys() if key != room.channel.key]
    rooms = [room, *[await store.room(Channel(key=key)) for key in others]]
    counts = {one.channel.key: await one.counts() for one in rooms}
    top = await room.top_words(10)
    if as_json:
        first, *rest = [{"channel": key, **tally._asdict()} for key, tally in counts.items()]
        print(json.dumps({**first, "top_words": dict(top), **({} if channel else {"others": rest})}))
        return
    for key, (messages, words, authors) in counts.items():
        if messages or key != room.channel.key or not others:
            parts = (counted(messages, "message"), counted(words, "word"), counted(authors, "author"))
            print(f"{key}: {', '.join(parts)}")
        if top and key == room.channel.key:
            print("  top words: " + ", ".join(f"{word} ({times:,})" for word, times in top))


async def export(store: Store, channel: str, user: str | None) -> None:
    chain = (await _stored_room(store, channel)).chain
    numbers = await (timeline.everything(chain) if user is None else _numbers_by(chain, user))
    if not numbers:
        print("There is nothing to export.", file=sys.stderr)
    async for some in chain.stream(numbers):
        authors = await contents.users(chain, list({record.author for _, record in some}))
        names = {author.id: author.name for author in authors}
        sys.stdout.write("".join([_json_line(record, names[record.author]) for _, record in some]))


async def forget(store: Store, channel: str, user: str | None, yes: bool) -> None:
    room = await _stored_room(store, channel)
    # Only an exact id will do: a name could be someone else's.
    if user is not None and not await _numbers_by(room.chain, user):
        raise BacktalkError(f"No author has the id {user!r} in {room.channel.key} in {store.name}.")
    selection = None if user is None else Selection(author=user)
    count = await (selection.count(room.chain) if selection else room.chain.size())
    whose = f" by {printable(selection.author)}" if selection else ""
    where = f"{whose} from {room.channel.key} in {store.name}"
    if not yes and not _agreed(f"Erase {counted(count, 'message')}{where}?"):
        raise BacktalkError("Nothing was erased.")
    count = await (store.chores.erase(room, selection) if selection else store.chores.wipe(room))
    print(f"Erased {counted(count, 'message')}{where}.")


async def _stored_room(store: Store, channel: str) -> Room:
    room = await store.room(Channel.named(channel))
    if not room.id:
        raise BacktalkError(f"There is no channel {room.channel.key} in {store.name}.")
    return room


async def _numbers_by(chain: Chain, author: str) -> Sequence[int]:
    return await chain.numbers("authors", author.encode(errors="replace"))


async def _taught_room(store: Store, channel: str) -> Room:
    room = await store.room(Channel.named(channel))
    if not await room.chain.size():
        raise BacktalkError(f"Nothing has been learned in {room.channel.key} yet: import or chat first.")
    return room


async def _author(room: Room, typed: str) -> User:
    typed = printable(typed).strip()
    if typed and await room.chain.numbers("authors", typed.encode(), pages=1):
        return User(id=typed)
    found = named_first(typed, await contents.authors_like(room.chain, typed.split()[0])) if typed else None
    if found is None or found[1]:
        raise BacktalkError(f"Nothing by {typed!r} has been learned in {room.channel.key}.")
    return found[0]


def _agreed(question: str) -> bool:
    if not sys.stdin.isatty():
        raise BacktalkError(f"{question} Nothing was erased: add --yes to go ahead.")
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    return sys.stdin.readline().strip().lower() in ("y", "yes")


_encode = json.JSONEncoder(ensure_ascii=False).encode


def _json_line(record: Record, name: str) -> str:
    fields = {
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
