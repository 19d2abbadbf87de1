"""The operator's commands on channels: stats, export and forget."""

import json
import sys
from collections.abc import AsyncIterator

from backtalk.chain import contents, timeline
from backtalk.errors import BacktalkError
from backtalk.events import Channel
from backtalk.privacy.consent import OPTED_OUT
from backtalk.privacy.personal import json_line, message_row
from backtalk.privacy.selection import Selection
from backtalk.room import Room
from backtalk.store import Store
from backtalk.text.cleaning import printable
from backtalk.text.counting import counted


async def stats(store: Store, channel: str | None, as_json: bool) -> None:
    room = await store.room_named(channel or "main")
    others = [] if channel else [one for one in await _all_rooms(store) if one.entry is not room.entry]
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
    if everywhere:
        lines = _everything_about(store, _one_person(channel, user))
    else:
        lines = _messages(await _stored_room(store, "main" if channel is None else channel), user)
    exported = False
    async for some in lines:
        exported |= bool(sys.stdout.write(some))
    if not exported:
        print("There is nothing to export.", file=sys.stderr)


async def forget(
    store: Store, channel: str | None, user: str | None, everywhere: bool, optout: bool, yes: bool
) -> None:
    """Only an exact id will do for `user`: a name could be someone else's."""
    if everywhere:
        await _forget_everywhere(store, _one_person(channel, user), optout, yes)
    elif optout:
        raise BacktalkError("An opt-out holds in every channel: give --all with --user ID.")
    elif channel is None:
        raise BacktalkError("Say where to erase: give --channel KEY, or --all with --user ID.")
    elif user is None:
        room = await _stored_room(store, channel)
        where = f"from {room.channel.key} in {store.name}"
        _ask(f"Erase {counted(await room.size(), 'message')} {where}?", yes)
        print(f"Erased {counted(await room.wipe(), 'message')} {where}.")
    else:
        await _forget_in(store, await store.room_named(channel), _checked(user), yes)


async def _forget_in(store: Store, room: Room, user: str, yes: bool) -> None:
    theirs, place = Selection(author=user), f"{room.channel.key} in {store.name}"
    count = await theirs.count(room.chain)
    is_known = count or await room.alarms.where(lambda alarm: alarm.is_in(theirs))
    _ask(f"Erase {counted(count, 'message')} by {user} from {place}?", yes)
    count = await room.erase(theirs)
    if not (is_known or count):
        raise _unknown(user, place)
    print(f"Erased {counted(count, 'message')} by {user} from {place}.")


async def _forget_everywhere(store: Store, user: str, optout: bool, yes: bool) -> None:
    """As if they had said `forget me` or `optout` on every platform, even one that has no channel yet."""
    entries = [json.loads(line) async for line in _everything_about(store, user)]
    holding = {Channel(key=entry["channel"]) for entry in entries}
    where = f"by {user} from {counted(len(holding), 'channel')} in {store.name}"
    held = sum("kind" not in entry for entry in entries)
    _ask(f"Erase {counted(held, 'message')} {where}{', and opt them out' * optout}?", yes)
    count, held_on = 0, {channel.platform for channel in holding}
    for platform in await store.platforms():
        if platform not in held_on:
            await store.erasure.keep_out(platform, user, OPTED_OUT if optout else store.clock.time())
        # A bot may have learned from them while the question was open.
        if platform in held_on or await anext(store.personal_data(platform, user), "") != "":
            count += (await store.erasure.forget(platform, user, opt_out=optout)).messages
    await store.connection.synced()
    if not (holding or optout or count):
        raise _unknown(user, f"any channel in {store.name}")
    print(f"Erased {counted(count, 'message')} {where}{', and opted them out' * optout}.")


def _unknown(user: str, place: str) -> BacktalkError:
    """It may be a slip, so it is a failure, although the id is kept out."""
    return BacktalkError(
        f"No author has the id {user!r} in {place}. None from before now will be learned under it."
    )


def _one_person(channel: str | None, user: str | None) -> str:
    if user is None or channel is not None:
        raise BacktalkError("--all is one person in every channel: give --user ID, and no --channel.")
    return _checked(user)


def _checked(user: str) -> str:
    if not (user and user.isprintable()):
        raise BacktalkError(f"No author has the id {user!r}: an id is printable, and not empty.")
    return user


async def _stored_room(store: Store, channel: str) -> Room:
    room = await store.room_named(channel)
    if not room.id:
        raise BacktalkError(f"There is no channel {room.channel.key} in {store.name}.")
    return room


async def _all_rooms(store: Store) -> list[Room]:
    return [await store.room(Channel(key=key)) for key in await store.channel_keys()]


async def _everything_about(store: Store, user: str) -> AsyncIterator[str]:
    for platform in await store.platforms():
        async for line in store.personal_data(platform, user):
            yield line


async def _messages(room: Room, user: str | None) -> AsyncIterator[str]:
    chain = room.chain
    theirs = None if user is None else Selection(author=_checked(user))
    async for some in theirs.messages(chain) if theirs else chain.stream(await timeline.everything(chain)):
        authors = await contents.users(chain, list({record.author for _, record in some}))
        names = {author.id: author.name for author in authors}
        yield "".join([json_line(message_row(record, names[record.author])) for _, record in some])


def _ask(question: str, yes: bool) -> None:
    """Return only if the operator agrees."""
    if yes:
        return
    if not sys.stdin.isatty():
        raise BacktalkError(f"{question} Nothing was erased: add --yes to go ahead.")
    print(f"{question} [y/N] ", end="", file=sys.stderr, flush=True)
    if sys.stdin.readline().strip().lower() not in ("y", "yes"):
        raise BacktalkError("Nothing was erased.")
