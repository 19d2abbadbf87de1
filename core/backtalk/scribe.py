"""What each kind of event does to the store. Nothing here is lost to an outage: it waits and tries again."""

import logging
from collections.abc import Sequence
from functools import partial

from backtalk import metrics
from backtalk.adapter import Adapter
from backtalk.chain.chain import Stored
from backtalk.chain.record import moment
from backtalk.errors import BacktalkError, ChannelFullError, StoreFullError
from backtalk.events import Channel, Deleted, Edited, Event, Joined, Lost, Message, Moved, ThreadDeleted
from backtalk.faults import persistently, report
from backtalk.store import erasure, learning
from backtalk.store.erasure import Selection
from backtalk.store.room import Room
from backtalk.store.store import Store

log = logging.getLogger(__name__)


class Scribe:
    def __init__(self, adapter: Adapter, store: Store) -> None:
        self._adapter = adapter
        self._store = store

    async def learn(self, room: Room, messages: Sequence[Message]) -> None:
        if not messages:
            return
        was_full = self._store.connection.full
        try:
            done = await persistently(partial(room.learn, messages, names=self._adapter.names(room.channel)))
            metrics.LEARNED.inc(done.learned)
        except (StoreFullError, ChannelFullError) as full:
            metrics.SHED.inc(len(messages))
            if not was_full:
                log.warning("%s Learning is paused; talking and forgetting still work.", full)
        except Exception as fault:
            report(fault, "Learning")

    async def record(self, room: Room, event: Event) -> None:
        try:
            await persistently(partial(self._record, room, event))
        except Exception as fault:
            report(fault, f"Recording a {type(event).__name__} event")

    async def _record(self, room: Room, event: Event) -> None:
        match event:
            case Edited(message=message):
                await learning.revise(room, message, self._adapter.names(event.channel))
            case Deleted(ids=ids):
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
        try:
            current = await self._adapter.fetch(channel, stored.record.id)
        except BacktalkError:
            current = None
        current = current or stored.record.as_message(channel).model_copy(update={"text": ""})
        restored = current.model_copy(update={"edited": moment(stored.record.version + 1)})
        await learning.revise(room, restored, self._adapter.names(channel))
