"""Handing over a place's events in order: first what the bot missed while it was out, then what is live."""

import asyncio
import heapq
from abc import ABC, abstractmethod
from collections.abc import Sequence
from datetime import UTC, datetime
from itertools import takewhile
from xml.etree.ElementTree import Element

from backtalk import BacktalkError, Event
from backtalk.engine.recovery import CLOCK_SKEW
from backtalk.faults import contained
from backtalk.retrying import pauses
from backtalk_adapters.xmpp import archive, history, stanzas
from backtalk_adapters.xmpp.archive import Entry, NoArchiveError
from backtalk_adapters.xmpp.bookmarks import RETRY_SECONDS, TICK, Bookmark
from backtalk_adapters.xmpp.connection import Connection
from backtalk_adapters.xmpp.muc import Source
from backtalk_adapters.xmpp.reading import Reader, fingerprint
from backtalk_adapters.xmpp.session import Session

MOST_MISSED = 10_000
START = ""
"""In a bookmark, the place before the first message."""


class CatchUp(ABC):
    """One stay in a room, or among the direct messages.

    Live events wait for the first try at catching up. If that fails they go ahead, and the bookmark stays
    where it is until a later try succeeds.
    """

    def __init__(self, place: str, connection: Connection, session: Session) -> None:
        self._place = place
        self._connection = connection
        self._host = session.host
        self._marks = session.marks
        self._reactions = session.reactions
        self._joined = datetime.now(UTC)
        self._replay: list[Entry] = []
        """The old messages that the server sent unasked."""
        self._unarchived: list[Entry] = []
        """Those of them that count even if the archive lacks them, or cannot be read."""
        self._held: list[tuple[str, list[Event]]] = []
        """What has come live meanwhile, with each stanza's id."""
        self._live: set[str] = set()
        """The ids of the first live stanzas, which show where the missed ones end."""
        self.released = False
        """Whether live events are handed over as they come."""

    @abstractmethod
    async def _replay_ends(self) -> None:
        """Wait until the server has sent all its old messages."""

    @abstractmethod
    async def _read(self, mark: Bookmark | None) -> list[Entry]:
        """The archive's end, from a little before a bookmark, or `NoArchiveError`."""

    @abstractmethod
    async def _identify(self, entries: list[Entry], source: Source) -> list[Event]:
        """Get ready to tell who wrote some entries, and return the events that must precede theirs."""

    @abstractmethod
    def _events(self, entry: Entry, source: Source) -> list[Event]:
        """What an entry amounts to."""

    async def run(self) -> None:
        """Catch up, and then keep the bookmark moving until cancelled."""
        try:
            await self._replay_ends()
            for pause in pauses(*RETRY_SECONDS):
                with contained("Catching up"):
                    await self._catch_up()
                    break
                self._release()
                await asyncio.sleep(pause)
            self._replay, self._unarchived, self._live = [], [], set()
            self._marks.following.add(self._place)
            self._release()
            await asyncio.Event().wait()
        finally:
            self._marks.following.discard(self._place)
            self._release()

    def hear_live(self, id: str, events: list[Event]) -> None:
        """Hand over some live events, behind what was missed. `id` is their stanza's, if it has one."""
        is_following = self._place in self._marks.following
        if id and not is_following and len(self._live) < MOST_MISSED:
            self._live.add(id)
        if not self.released:
            self._held.append((id, events))
            return
        self._marks.submit(self._place, events)
        if id and is_following:
            self._marks.advance(self._place, [id])

    def _release(self) -> None:
        if self.released:
            return
        self.released = True
        for entry in self._dated(self._unarchived):
            self._marks.submit(self._place, self._events(entry, "replay"))
        for id, events in self._held:
            self.hear_live(id, events)
        self._held = []

    async def _catch_up(self) -> None:
        source: Source
        mark = self._marks.marks.get(self._place)
        try:
            entries, source = await self._read(mark), "archive"
        except NoArchiveError:
            entries, source = self._replay, "replay"
        earlier = list(takewhile(lambda entry: entry.id not in self._live, entries))
        # On a first visit, nobody can tell which requests were obeyed. Retractions are safe to repeat.
        missed = (
            _after(mark, earlier) if mark else [one for one in earlier if stanzas.retracted_id(one.stanza)]
        )
        ids = {entry.id for entry in missed}
        lacking = [entry for entry in self._unarchived if entry.id not in ids]
        missed = list(heapq.merge(missed, lacking, key=lambda entry: entry.time))
        if self.released:  # Live changes have come before what they change, so they are made again.
            missed += [entry for entry in entries[len(earlier) :] if stanzas.is_change(entry.stanza)]
        heard = entries if self.released else earlier
        events = await self._identify(missed, source)
        for entry in self._dated(missed):
            events += self._events(entry, source)
            await asyncio.sleep(0)
        if not await self._host.deliver(events):
            raise BacktalkError("Some of what I missed was not dealt with.")
        self._marks.advance(self._place, [entry.id for entry in heard if entry.id] or [START])

    def _dated(self, entries: Sequence[Entry]) -> list[Entry]:
        """The entries with rising times by the bot's clock, all from before it came back."""
        dated, previous = [], datetime.min.replace(tzinfo=UTC)
        latest = self._joined - len(entries) * TICK
        for entry in entries:
            previous = max(self._marks.date(self._place, entry.time, latest), previous + TICK)
            dated.append(entry._replace(time=previous))
        return dated

    async def _end_of_archive(self, address: str, mark: Bookmark | None) -> list[Entry]:
        found: list[Entry] = []
        async for page in archive.walk(self._connection, address, "before", ""):
            found[:0] = page
            if not mark or len(found) >= MOST_MISSED or page[0].time < mark.time - CLOCK_SKEW:
                break
            if any(entry.id in mark.ids for entry in page):
                break
        return found


class RoomCatchUp(CatchUp):
    def __init__(self, reader: Reader, connection: Connection, session: Session) -> None:
        super().__init__(reader.room.address, connection, session)
        self._reader = reader
        self._room = reader.room
        self._is_live = asyncio.Event()

    def hear(self, stanza: Element) -> bool:
        """Take a stanza, and say whether it is live. After the subject all are, even ones marked late."""
        if stanzas.is_subject(stanza) or not stanzas.is_delayed(stanza):
            self._is_live.set()
        if self._is_live.is_set():
            entry = Entry(self._id(stanza), datetime.now(UTC), stanza)
            self.hear_live(entry.id, self._events(entry, "live"))
            return True
        self._replay.append(entry := Entry(self._id(stanza), stanzas.delayed_since(stanza), stanza))
        # ejabberd keeps a moderator's retraction only here.
        if stanzas.retracted_id(stanza) and not stanzas.sender(stanza)[1]:
            self._unarchived.append(entry)
        return False

    def _id(self, stanza: Element) -> str:
        """Nothing for a stanza that is no part of the room's history, such as a typing notice."""
        if given := self._room.stanza_id(stanza):
            return given
        return "" if stanzas.find(stanza, "body") is None else fingerprint(stanza.get("from", ""), stanza)

    async def _replay_ends(self) -> None:
        await self._is_live.wait()

    async def _read(self, mark: Bookmark | None) -> list[Entry]:
        return await self._end_of_archive(history.archive_of(self._room), mark)

    async def _identify(self, entries: list[Entry], source: Source) -> list[Event]:
        return history.identifications(self._room, entries, source)

    def _events(self, entry: Entry, source: Source) -> list[Event]:
        target = stanzas.reacted_id(entry.stanza)
        if target and (author := self._room.author(entry.stanza, source)) and not author.bot:
            id = self._reader.ids.get(target, target)
            return self._reactions.changes(self._room.channel, id, author, entry.stanza)
        return self._reader.follow(entry.stanza, entry.time, source)


def _after(mark: Bookmark, entries: list[Entry]) -> list[Entry]:
    ids = [START, *(entry.id or None for entry in entries)]
    if heard := [place for place, id in enumerate(ids) if id in mark.ids]:
        return entries[heard[-1] :]
    return [entry for entry in entries if entry.time > mark.time]
