"""Reading a room's archive backwards, so that corrections and retractions come before their messages."""

import json
from collections import Counter
from collections.abc import AsyncIterator
from datetime import datetime
from secrets import token_hex
from xml.etree.ElementTree import Element, SubElement

from backtalk import BacktalkError, Deleted, Edited, Event, Message, Page
from backtalk_adapters.xmpp import stanzas
from backtalk_adapters.xmpp.connection import Connection, RefusedError
from backtalk_adapters.xmpp.room import Room
from backtalk_adapters.xmpp.stanzas import ARCHIVE, PAGING, attribute, find

PAGE_SIZE = 100
CARRIED = 1_000
"""How many changes to messages that are not yet read a cursor holds."""


def pages(connection: Connection, room: Room, cursor: str = "") -> AsyncIterator[Page]:
    if ARCHIVE not in room.features:
        raise BacktalkError("This room keeps no archive that I can read.")
    return _pages(connection, room, cursor)


async def _pages(connection: Connection, room: Room, cursor: str) -> AsyncIterator[Page]:
    before, *changed = json.loads(cursor) if cursor else [""]
    # A cursor holds no text, so after a restart a corrected message is left out like a retracted one.
    changes: dict[str, Message | None] = dict.fromkeys(changed)
    while True:
        results, complete = await _read(connection, room, before)
        if not results:
            return
        before, messages, skipped = results[0].get("id", ""), [], Counter[str]()
        for result in reversed(results):
            match _event(room, result):
                case Deleted(ids=ids):
                    changes |= dict.fromkeys(ids)
                case Edited(message=edit):
                    is_retracted = any(alias in changes for alias in edit.edit_ids)
                    changes.setdefault(edit.id, None if is_retracted else edit)
                case Message() as message if current := _as_it_reads_now(message, changes, room):
                    messages.append(current)
                case str() as reason:
                    skipped[reason] += 1
        yield Page(
            messages=tuple(messages), cursor=json.dumps([before, *list(changes)[-CARRIED:]]), skipped=skipped
        )
        if complete:
            return


def _as_it_reads_now(message: Message, changes: dict[str, Message | None], room: Room) -> Message | None:
    ids = (message.id, *message.edit_ids)
    changed = [changes.pop(id) for id in ids if id in changes]
    if None in changed or any(id in room.retracted for id in ids):
        return None
    for edit in filter(None, changed):
        return edit.model_copy(update={"time": message.time, "edit_ids": message.edit_ids + edit.edit_ids})
    return message


def _event(room: Room, result: Element) -> Event | str | None:
    """An event, or the reason why a message cannot be read, or nothing."""
    stanza = find(result, "forward:forwarded/message")
    if stanza is None:
        return None
    if stanzas.sender(stanza)[1] and stanzas.body(stanza) and not room.author(stanza, archived=True):
        return "by someone I cannot identify"
    SubElement(stanza, "{urn:xmpp:sid:0}stanza-id", by=room.address, id=result.get("id", ""))
    stamp = datetime.fromisoformat(attribute(result, "forward:forwarded/delay:delay", "stamp"))
    return room.event(stanza, archived_at=stamp)


async def _read(connection: Connection, room: Room, before: str) -> tuple[list[Element], bool]:
    """One page, oldest first, and whether it reaches the start."""
    query = Element(f"{{{ARCHIVE}}}query", queryid=(query_id := token_hex(8)))
    paging = SubElement(query, f"{{{PAGING}}}set")
    SubElement(paging, f"{{{PAGING}}}max").text = str(PAGE_SIZE)
    SubElement(paging, f"{{{PAGING}}}before").text = before
    results: list[Element] = []

    def collect(stanza: Element) -> None:
        result = find(stanza, "archive:result")
        if result is not None and (stanza.get("from"), result.get("queryid")) == (room.address, query_id):
            results.append(result)

    stop_listening = connection.listen("message", collect)
    try:
        answer = await connection.ask(room.address, query, "set")
    except RefusedError as refusal:
        raise BacktalkError(f"The room's archive said {refusal.condition}.") from None
    finally:
        stop_listening()
    return results, attribute(answer, "archive:fin", "complete") in ("true", "1")
