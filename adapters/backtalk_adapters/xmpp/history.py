"""Reading a room's archive backwards, so that corrections and retractions come before their messages."""

import json
from collections.abc import AsyncIterator
from datetime import datetime
from secrets import token_hex
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement

from backtalk import BacktalkError, Deleted, Edited, Event, Host, Message, Page
from backtalk_adapters.xmpp import stanzas
from backtalk_adapters.xmpp.connection import Connection, StanzaError
from backtalk_adapters.xmpp.muc import Muc, Source
from backtalk_adapters.xmpp.reading import Reader
from backtalk_adapters.xmpp.stanzas import ARCHIVE, PAGING, STANZA_ID, attribute, find

PAGE_SIZE = 100
NEIGHBOURS = 10
CARRIED = 1_000
"""How many changes to messages that are not yet read a cursor holds."""
MOST_FOLLOWING = 1_000
"""How far past a fetched message its corrections and retraction are looked for."""


class Entry(NamedTuple):
    """A message in a room's past."""

    id: str
    time: datetime
    stanza: Element


Changes = dict[str, Message | None]
"""An id of a message -> its latest correction, or nothing if it was retracted."""


def pages(connection: Connection, reader: Reader, host: Host, cursor: str = "") -> AsyncIterator[Page]:
    if ARCHIVE not in reader.room.features:
        raise BacktalkError("This room keeps no archive that I can read.")
    return _pages(connection, reader, host, cursor)


async def _pages(connection: Connection, reader: Reader, host: Host, cursor: str) -> AsyncIterator[Page]:
    before, *changed = json.loads(cursor) if cursor else [""]
    # A cursor holds no text, so after a restart a corrected message is left out like a retracted one.
    changes: Changes = dict.fromkeys(changed)
    async for entries in walk(connection, reader.room, "before", before):
        if not await host.deliver(identifications(reader.room, entries, "archive")):
            raise BacktalkError("I could not check who in the room's archive has opted out.")
        strangers = sum(_is_by_stranger(reader.room, entry.stanza) for entry in entries)
        yield Page(
            messages=tuple(one for one in _as_they_read_now(reader, entries, changes) if not one.author.bot),
            cursor=json.dumps([entries[0].id, *list(changes)[-CARRIED:]]),
            skipped={"by someone I cannot identify": strangers} if strangers else {},
        )


async def fetch(connection: Connection, reader: Reader, message_id: str) -> Message | None:
    """Not every archive can be asked for one id, but all can page to either side of it."""
    room, following = reader.room, list[Entry]()
    if ARCHIVE not in room.features:
        return None
    async for entries in walk(connection, room, "after", message_id):
        following += entries
        if len(following) >= MOST_FOLLOWING:
            break
    earlier, _ = await _read(connection, room, "before", following[0].id if following else "", NEIGHBOURS)
    found = _as_they_read_now(reader, earlier + following, {})
    return next((one for one in found if message_id in (one.id, *one.edit_ids)), None)


async def walk(
    connection: Connection, room: Muc, side: Literal["before", "after"], id: str
) -> AsyncIterator[list[Entry]]:
    """The pages on one side of an id, each oldest first. Before no id means from the newest."""
    complete = False
    while not complete:
        entries, complete = await _read(connection, room, side, id, PAGE_SIZE)
        if not entries:
            return
        yield entries
        id = entries[0 if side == "before" else -1].id


def identifications(room: Muc, entries: list[Entry], source: Source) -> list[Event]:
    """An archive can name people whom the bot has not met since it began to go by addresses."""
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


async def _read(
    connection: Connection, room: Muc, side: str, id: str, count: int
) -> tuple[list[Entry], bool]:
    """One page, oldest first, and whether it is the last on that side."""
    query = Element(f"{{{ARCHIVE}}}query", queryid=(query_id := token_hex(8)))
    paging = SubElement(query, f"{{{PAGING}}}set")
    SubElement(paging, f"{{{PAGING}}}max").text = str(count)
    SubElement(paging, f"{{{PAGING}}}{side}").text = id
    entries: list[Entry] = []

    def collect(envelope: Element) -> None:
        result = find(envelope, "archive:result")
        if result is None or (envelope.get("from"), result.get("queryid")) != (room.address, query_id):
            return
        stanza = find(result, "forward:forwarded/message")
        stanza = Element("message") if stanza is None else stanza  # It still marks a place.
        SubElement(stanza, f"{{{STANZA_ID}}}stanza-id", by=room.address, id=result.get("id", ""))
        time = stanzas.delayed_since(result, "forward:forwarded/")
        entries.append(Entry(result.get("id", ""), time, stanza))

    stop_listening = connection.listen("message", collect)
    try:
        answer = await connection.ask(room.address, query, "set")
    except StanzaError as refusal:
        if side == "after" and refusal.condition == "item-not-found":
            return [], True
        raise BacktalkError(f"The room's archive said {refusal.condition}.") from None
    finally:
        stop_listening()
    return entries, attribute(answer, "archive:fin", "complete") in ("true", "1")
