"""What each kind of event does to the store. Nothing here is lost to an outage: it waits and tries again."""

import asyncio
import logging
from collections.abc import Sequence
from functools import partial

from backtalk import metrics
from backtalk.chain.record import Stored, moment
from backtalk.commands.runtime import Runtime
from backtalk.engine.lanes import Ticket
from backtalk.errors import ChannelFullError, StoreFullError
from backtalk.events import (
    Banned,
    Channel,
    Deleted,
    Edited,
    Event,
    Followed,
    Identified,
    Joined,
    Lost,
    Message,
    Moved,
    Passed,
    ThreadDeleted,
    Withdrawn,
)
from backtalk.faults import contained, report
from backtalk.learning.batch import Report
from backtalk.privacy import feeds, identity
from backtalk.retrying import retry
from backtalk.room import Room

log = logging.getLogger(__name__)

FETCH_SECONDS = 30


class Recorder:
    def __init__(self, runtime: Runtime) -> None:
        self._runtime = runtime
        self._store = runtime.store
        self._paused = False

    async def learn(self, room: Room, tickets: Sequence[Ticket]) -> None:
        """Learn the messages that some tickets hold, together."""
        messages = [ticket.event for ticket in tickets if isinstance(ticket.event, Message)]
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
            if len(tickets) == 1:
                report(fault, "Learning")
                tickets[0].settle(False)
                return
            for ticket in tickets:  # One bad message must not cost the others.
                await self.learn(room, [ticket])
        else:
            metrics.LEARNED.inc(done.learned)
            if self._paused and done.learned:
                log.info("Learning has resumed.")
                self._paused = False

    async def _learn(self, room: Room, messages: Sequence[Message]) -> Report:
        done = await room.learn(messages, names=self._runtime.bot.names(room))
        await room.entry.visit()
        return done

    async def record(self, room: Room, event: Event) -> None:
        await retry(partial(self._record, room, event))

    async def _record(self, room: Room, event: Event) -> None:
        store = self._store
        match event:
            case Edited(message=message):
                self._runtime.conversations.drop(event.channel, [message.id])
                await room.revise(message, self._runtime.bot.names(room, event.channel))
            case Deleted():
                self._runtime.conversations.drop(event.channel, event.ids)
                ids = await room.entry.native(event.ids) if event.inferred else event.ids
                for stored in await store.erasure.delete(room.channel, ids):
                    await self._undo_edit(room, event.channel, stored)
                await self._runtime.choices.close(room, event.ids)
            case ThreadDeleted(channel=channel) if channel.thread:
                await store.erasure.delete_thread(channel)
            case Banned(user=user, time=time):
                await store.erasure.ban(room.channel, user.id, time)
            case Joined():
                await store.join(event.channel)
            case Moved(old_key=old_key):
                await store.move(old_key, event.channel)
            case Identified(user=user, former_id=former):
                await identity.merge(room.entry, former, user, store.remover)
            case Lost():
                await store.retention.lose(room.entry)
            case _:
                await self._record_of_feed(room, event)

    async def _record_of_feed(self, room: Room, event: Event) -> None:
        match event:
            case Followed(keep=keep):
                await feeds.follow(room.entry, keep)
            case Withdrawn(ids=ids, authors=authors):
                self._runtime.conversations.drop(event.channel, ids)
                await feeds.withdraw(room.entry, ids, authors, self._store.remover)
            case Passed(time=time):
                await feeds.drop_marks(room.entry, time)

    async def _undo_edit(self, room: Room, channel: Channel, stored: Stored) -> None:
        """An edit was deleted. No earlier version is kept, so the platform is asked what is left."""
        current = None
        with contained("Fetching a message"):  # Whatever happens, the deleted text must go.
            async with asyncio.timeout(FETCH_SECONDS):
                current = await self._runtime.adapter.fetch(channel, stored.record.id)
        current = current or stored.record.as_message(channel).model_copy(update={"text": ""})
        restored = current.model_copy(update={"edited": moment(stored.record.version + 1)})
        await room.revise(restored, self._runtime.bot.names(room, channel))
