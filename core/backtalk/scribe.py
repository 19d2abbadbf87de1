"""What each kind of event does to the store. Nothing here is lost to an outage: it waits and tries again."""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial

from backtalk import metrics
from backtalk.adapter import Adapter
from backtalk.chain.chain import Stored
from backtalk.chain.record import moment
from backtalk.errors import ChannelFullError, StoreFullError
from backtalk.events import Channel, Deleted, Edited, Event, Joined, Lost, Message, Moved, ThreadDeleted
from backtalk.faults import contained, report
from backtalk.retrying import retry
from backtalk.store import editing, erasure
from backtalk.store.erasure import Selection
from backtalk.store.learning import Report
from backtalk.store.room import Room
from backtalk.store.store import Store

log = logging.getLogger(__name__)

FETCH_SECONDS = 30


class Scribe:
    def __init__(self, adapter: Adapter, store: Store) -> None:
        self._adapter = adapter
        self._store = store
        self._paused = False
        store.chores.attendance.serve(adapter.platform, lambda: adapter.connected)

    async def learn(self, room: Room, messages: Sequence[Message]) -> None:
        if not messages:
            return
        try:
            done = await retry(partial(self._learn, room, messages))
        except (StoreFullError, ChannelFullError) as full:
            metrics.SHED.inc(len(messages))
            if not self._paused:
                log.warning("%s Learning is paused; talking and forgetting still work.", full)
            self._paused = True
        except Exception as fault:
            if len(messages) == 1:
                report(fault, "Learning")
                return
            for message in messages:  # One bad message must not cost the others.
                await self.learn(room, [message])
        else:
            metrics.LEARNED.inc(done.learned)
            if self._paused and done.learned:
                log.info("Learning has resumed.")
                self._paused = False

    async def _learn(self, room: Room, messages: Sequence[Message]) -> Report:
        done = await room.learn(messages, names=self._adapter.names(room.channel))
        await room.visit()
        return done

    async def record(self, room: Room, event: Event) -> None:
        await retry(partial(self._record, room, event))

    async def _record(self, room: Room, event: Event) -> None:
        match event:
            case Edited(message=message):
                await editing.revise(room, message, self._adapter.names(event.channel))
            case Deleted():
                ids = await room.native(event.ids) if event.inferred else event.ids
                for stored in (await erasure.delete(room, ids)).values():
                    await self._undo_edit(room, event.channel, stored)
            case ThreadDeleted(channel=Channel(thread=thread)) if thread:
                await self._store.chores.erase(room, Selection(thread=thread), by="A thread's deletion")
            case Joined():
                await self._store.chores.regain(room)
            case Moved(old_key=old_key):
                await self._store.move(old_key, event.channel)
            case Lost():
                await self._store.chores.lose(room)

    async def _undo_edit(self, room: Room, channel: Channel, stored: Stored) -> None:
        """An edit was deleted. No earlier version is kept, so the platform is asked what is left."""
        current = None
        with contained("Fetching a message"):  # Whatever happens, the deleted text must go.
            async with asyncio.timeout(FETCH_SECONDS):
                current = await self._adapter.fetch(channel, stored.record.id)
        current = current or stored.record.as_message(channel).model_copy(update={"text": ""})
        restored = current.model_copy(update={"edited": moment(stored.record.version + 1)})
        await editing.revise(room, restored, self._adapter.names(channel))
