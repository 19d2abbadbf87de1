"""Paging through a room's message archive, or the bot's own (XEP-0313)."""

from collections.abc import AsyncIterator
from datetime import datetime
from secrets import token_hex
from typing import Literal, NamedTuple
from xml.etree.ElementTree import Element, SubElement

from backtalk import BacktalkError
from backtalk_adapters.xmpp import stanzas
from backtalk_adapters.xmpp.connection import Connection, StanzaError
from backtalk_adapters.xmpp.stanzas import ARCHIVE, PAGING, STANZA_ID, attribute, find

PAGE_SIZE = 100
CLOSED = ("forbidden", "not-allowed", "not-authorized", "feature-not-implemented")
"""The refusals that asking again will not change."""

Side = Literal["before", "after"]


class NoArchiveError(BacktalkError):
    def __init__(self) -> None:
        super().__init__("This room keeps no archive that I can read.")


class Entry(NamedTuple):
    """A message from the past."""

    id: str
    time: datetime
    stanza: Element


async def walk(connection: Connection, address: str, side: Side, id: str) -> AsyncIterator[list[Entry]]:
    """The pages on one side of an id, each oldest first. Before no id means from the newest."""
    complete = False
    while not complete:
        entries, complete = await read(connection, address, side, id, PAGE_SIZE)
        if not entries:
            return
        yield entries
        id = entries[0 if side == "before" else -1].id


async def read(
    connection: Connection, address: str, side: Side, id: str, count: int
) -> tuple[list[Entry], bool]:
    """One page, oldest first, and whether it is the last on that side."""
    query = Element(f"{{{ARCHIVE}}}query", queryid=(query_id := token_hex(8)))
    paging = SubElement(query, f"{{{PAGING}}}set")
    SubElement(paging, f"{{{PAGING}}}max").text = str(count)
    SubElement(paging, f"{{{PAGING}}}{side}").text = id
    entries: list[Entry] = []

    def collect(envelope: Element) -> None:
        result, sender = find(envelope, "archive:result"), envelope.get("from", connection.address)
        if result is None or (sender, result.get("queryid")) != (address, query_id):
            return
        stanza = find(result, "forward:forwarded/message")
        stanza = Element("message") if stanza is None else stanza  # It still marks a place.
        SubElement(stanza, f"{{{STANZA_ID}}}stanza-id", by=address, id=result.get("id", ""))
        time = stanzas.delayed_since(result, "forward:forwarded/")
        entries.append(Entry(result.get("id", ""), time, stanza))

    stop_listening = connection.listen("message", collect)
    try:
        answer = await connection.ask(address, query, "set")
    except StanzaError as refusal:
        condition = refusal.condition
        if side == "after" and condition == "item-not-found":
            return [], True
        # That is how a server says that its accounts have none. A room says so in its features.
        if condition in CLOSED or (condition == "service-unavailable" and address == connection.address):
            raise NoArchiveError from None
        raise BacktalkError(f"The archive said {condition}.") from None
    finally:
        stop_listening()
    return entries, attribute(answer, "archive:fin", "complete") in ("true", "1")
