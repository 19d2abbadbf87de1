"""Reading a room's archive backwards, so that corrections and retractions come before their messages."""

import json
from collections.abc import AsyncIterator
from functools import partial
from math import inf
from xml.etree.ElementTree import Element

from backtalk import BacktalkError, Deleted, Edited, Event, Host, Message, Page, retry
from backtalk_adapters.xmpp import archive, stanzas
from backtalk_adapters.xmpp.archive import Entry, NoArchiveError
from backtalk_adapters.xmpp.connection import Connection
from backtalk_adapters.xmpp.muc import Muc, Source
from backtalk_adapters.xmpp.reading import Reader
from backtalk_adapters.xmpp.stanzas import ARCHIVE

NEIGHBOURS = 10
CARRIED = 1_000
"""How many changes to messages that are not yet read a cursor holds."""
MOST_FOLLOWING = 1_000
"""How far past a fetched message its corrections and retraction are looked for."""

Changes = dict[str, Message | None]
"""An id of a message -> its latest correction, or nothing if it was retracted."""


def archive_of(room: Muc) -> str:
    """The address of a room's archive, or `NoArchiveError`."""
    if ARCHIVE not in room.features:
        raise NoArchiveError
    return room.address


def pages(connection: Connection, reader: Reader, host: Host, cursor: str = "") -> AsyncIterator[Page]:
    return _pages(connection, archive_of(reader.room), reader, host, cursor)


async def _pages(
    connection: Connection, address: str, reader: Reader, host: Host, cursor: str
) -> AsyncIterator[Page]:
    before, *changed = json.loads(cursor) if cursor else [""]
    # A cursor holds no text, so after a restart a corrected message is left out like a retracted one.
    changes: Changes = dict.fromkeys(changed)
    # A migration sets this where older messages were stored under other ids, and would be learned twice.
    floor = await retry(partial(host.notes.get, f"{address} floor", -inf))
    async for page in archive.walk(connection, address, "before", before):
        entries = [entry for entry in page if entry.time.timestamp() >= floor]
        if not await host.deliver(identifications(reader.room, entries, "archive")):
            raise BacktalkError("I could not check who in the room's archive has opted out.")
        strangers = sum(_is_by_stranger(reader.room, entry.stanza) for entry in entries)
        yield Page(
            messages=tuple(one for one in _as_they_read_now(reader, entries, changes) if not one.author.bot),
            cursor=json.dumps([page[0].id, *list(changes)[-CARRIED:]]),
            skipped={"by someone I cannot identify": strangers} if strangers else {},
        )
        if len(entries) < len(page):
            return


async def fetch(connection: Connection, reader: Reader, message_id: str) -> Message | None:
    """A message as it reads now. Not every archive takes an id, but all can page to either side of one."""
    room, following = reader.room, list[Entry]()
    if ARCHIVE not in room.features:
        return None
    async for entries in archive.walk(connection, room.address, "after", message_id):
        following += entries
        if len(following) >= MOST_FOLLOWING:
            break
    found = _as_they_read_now(reader, await _before(connection, room, following) + following, {})
    return next((one for one in found if message_id in (one.id, *one.edit_ids)), None)


async def client_id(connection: Connection, room: Muc, message_id: str) -> str:
    """The id that a message's sender chose for it, which a correction must name."""
    if ARCHIVE not in room.features:
        return message_id
    following, _ = await archive.read(connection, room.address, "after", message_id, 1)
    chosen = {entry.id: entry.stanza.get("id") for entry in await _before(connection, room, following)}
    return chosen.get(message_id) or message_id


async def _before(connection: Connection, room: Muc, following: list[Entry]) -> list[Entry]:
    """A few entries before some others, or else the newest."""
    next_id = following[0].id if following else ""
    return (await archive.read(connection, room.address, "before", next_id, NEIGHBOURS))[0]


def identifications(room: Muc, entries: list[Entry], source: Source) -> list[Event]:
    """The events that link the two ids of each author, whom the bot may never have met by their address."""
    if not room.switched:
        return []
    return room.identifications(
        (stanzas.sender(one.stanza)[1], room.sender(one.stanza, source)) for one in entries
    )


def _as_they_read_now(reader: Reader, entries: list[Entry], changes: Changes) -> list[Message]:
    """The messages among some entries, newest first. It keeps `changes` up to date for older entries."""
    messages = []
    for entry in reversed(entries):
        match reader.event(entry.stanza, entry.time, "archive"):
            case Deleted(ids=ids):
                changes |= dict.fromkeys(ids)
            case Edited(message=edit):
                is_retracted = any(alias in changes for alias in edit.edit_ids)
                changes.setdefault(edit.id, None if is_retracted else edit)
            case Message() as message:
                current = _changed(message, changes)
                if current and not reader.has_seen_retracted(current):
                    messages.append(current)
    return messages


def _changed(message: Message, changes: Changes) -> Message | None:
    changed = [changes.pop(id) for id in (message.id, *message.edit_ids) if id in changes]
    if None in changed:
        return None
    for edit in filter(None, changed):
        kept = {"id": message.id, "time": message.time, "reply_to": message.reply_to}
        return edit.model_copy(update=kept | {"edit_ids": message.edit_ids + edit.edit_ids})
    return message


def _is_by_stranger(room: Muc, stanza: Element) -> bool:
    return bool(stanzas.sender(stanza)[1] and stanzas.body(stanza) and not room.author(stanza, "archive"))
