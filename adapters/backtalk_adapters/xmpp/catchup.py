"""Handing over a room's events in order: first what the bot missed while it was out, then what is live."""

import asyncio
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import takewhile
from xml.etree.ElementTree import Element

from backtalk import Event, Host
from backtalk.engine.recovery import CLOCK_SKEW
from backtalk.faults import contained
from backtalk_adapters.xmpp import history, stanzas
from backtalk_adapters.xmpp.bookmarks import TICK, Bookmark, Bookmarks
from backtalk_adapters.xmpp.connection import Connection
from backtalk_adapters.xmpp.history import Entry
from backtalk_adapters.xmpp.muc import Source
from backtalk_adapters.xmpp.reading import Reader, fingerprint

MOST_MISSED = 10_000
START = ""
"""In a bookmark, the place before a room's first message."""


class CatchUp:
    """One stay in one room."""

    def __init__(self, reader: Reader, connection: Connection, host: Host, marks: Bookmarks) -> None:
        self._reader = reader
        self._room = reader.room
        self._connection = connection
        self._host = host
        self._marks = marks
        self._joined = datetime.now(UTC)
        self._replay: list[Entry] = []
        self._is_live = asyncio.Event()
        self._held: list[tuple[str, list[Event]]] = []
        """What has come live meanwhile, with each stanza's id."""
        self.finished = False

    def hear(self, stanza: Element) -> bool:
        """Take a stanza, and say whether it is live. After the subject all are, even ones marked late."""
        if stanzas.is_subject(stanza) or not stanzas.is_delayed(stanza):
            self._is_live.set()
        if not self._is_live.is_set():
            self._replay.append(Entry(self._id(stanza), stanzas.delayed_since(stanza), stanza))
            return False
        events = self._reader.follow(stanza, datetime.now(UTC))
        if self.finished:
            self._submit(self._id(stanza), events)
        else:
            self._held.append((self._id(stanza), events))
        return True

    async def run(self) -> None:
        """Catch up, and then keep the room's bookmark moving until cancelled."""
        try:
            await self._is_live.wait()
            with contained("Catching up"):
                await self._catch_up()
            self._marks.following.add(self._room.address)
            self._release()
            await asyncio.Event().wait()
        finally:
            self._marks.following.discard(self._room.address)
            self._release()

    def _release(self) -> None:
        self.finished = True
        for id, events in self._held:
            self._submit(id, events)
        self._held, self._replay = [], []

    def _submit(self, id: str, events: Sequence[Event]) -> None:
        taken = list(map(self._host.submit, events))
        if id and self._room.address in self._marks.following:
            self._marks.advance(self._room.address, [id], taken)

    def _id(self, stanza: Element) -> str:
        """Nothing for a stanza that is no part of the room's history, such as a typing notice."""
        made_up = stanzas.find(stanza, "body") is not None and fingerprint(stanza.get("from", ""), stanza)
        return self._room.stanza_id(stanza) or made_up or ""

    async def _catch_up(self) -> None:
        source: Source
        address = self._room.address
        mark, entries, source = self._marks.marks.get(address), self._replay, "replay"
        if stanzas.ARCHIVE in self._room.features:
            with contained("Reading what I missed from the archive"):
                entries, source = await self._archived(mark), "archive"
        live = {id for id, _ in self._held}
        entries = list(takewhile(lambda entry: entry.id not in live, entries))
        # On a first visit, nobody can tell which requests were obeyed. Retractions are safe to repeat.
        missed = (
            _after(mark, entries) if mark else [one for one in entries if stanzas.retracted_id(one.stanza)]
        )
        events, previous = (
            history.identifications(self._room, missed, source),
            datetime.min.replace(tzinfo=UTC),
        )
        latest = self._joined - len(missed) * TICK
        for entry in missed:
            previous = max(self._marks.date(address, entry.time, latest), previous + TICK)
            events += self._reader.follow(entry.stanza, previous, source)
            await asyncio.sleep(0)
        await self._host.deliver(events)
        self._marks.advance(address, [entry.id for entry in entries] or [START])

    async def _archived(self, mark: Bookmark | None) -> list[Entry]:
        """The archive's end, oldest first, from a little before a bookmark."""
        found: list[Entry] = []
        async for page in history.walk(self._connection, self._room, "before", ""):
            found[:0] = page
            if not mark or len(found) >= MOST_MISSED or page[0].time < mark.time - CLOCK_SKEW:
                break
            if any(entry.id in mark.ids for entry in page):
                break
        return found


def _after(mark: Bookmark, entries: list[Entry]) -> list[Entry]:
    ids = [START, *(entry.id for entry in entries)]
    if heard := [place for place, id in enumerate(ids) if id in mark.ids]:
        return entries[heard[-1] :]
    return [entry for entry in entries if entry.time > mark.time]
