"""What a running bot does by itself: it watches the store, and does the jobs that fall due."""

import asyncio
import logging
from collections.abc import Callable
from math import inf

from backtalk.commands.context import Context
from backtalk.commands.dispatcher import Dispatcher
from backtalk.errors import StoreUnavailableError
from backtalk.events import Channel, Forgotten, User
from backtalk.faults import contained
from backtalk.jobs import Job
from backtalk.privacy.erasure import ErasureJob
from backtalk.privacy.identity import former_ids
from backtalk.retrying import retry

log = logging.getLogger(__name__)

# In seconds.
HEARTBEAT = 1.0
AFTER_FAILED_JOB = 5.0
SETTLING = 10 * 60
"""Long enough for a bot that has just connected to answer its invitations and look over its channels."""


class Worker:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._adapter = dispatcher.runtime.adapter
        self._store = store = dispatcher.runtime.store
        self._outage = False
        self._connected_since = inf
        # Only a platform's own bot can do these.
        store.jobs.register("announce", ErasureJob, self._announce)
        store.jobs.register("purge", Job, self._purge)

    @property
    def store_answers(self) -> bool:
        return self._store.connection.up and not self._outage

    async def watch_store(self, on_outage: Callable[[], None]) -> None:
        """Notice when the store goes away and comes back, even if nobody is talking."""
        while True:
            await asyncio.sleep(HEARTBEAT / 10 if self._outage else HEARTBEAT)
            self._dispatcher.runtime.conversations.expire()  # A long job must not delay that.
            with contained("Checking the store"):
                try:
                    await self._store.connection.check_writable()
                except StoreUnavailableError as outage:
                    if not self._outage:
                        log.warning("%s Events wait until it is back.", outage)
                        on_outage()
                    self._outage = True
                else:
                    if self._outage:
                        log.info("The store is back.")
                    self._outage = False

    async def do_jobs(self) -> None:
        while True:
            pause = AFTER_FAILED_JOB
            with contained("A job"):
                await retry(self.do_due)
                pause = HEARTBEAT
            await asyncio.sleep(pause)

    async def do_due(self) -> None:
        now = self._store.clock.time()
        self._connected_since = min(self._connected_since, now) if self._adapter.connected else inf
        self._dispatcher.runtime.conversations.expire()
        await self._store.jobs.do_due()

    async def _announce(self, job: ErasureJob) -> None:
        """Tell plugins whom to forget: in each room where they keep data, or else once."""
        if job.platform != self._adapter.platform:
            return
        dispatcher, directory = self._dispatcher, self._store.directory
        nowhere = Channel(key=f"{job.platform}:", direct=True)
        for entry in await directory.with_plugin_data(job.platform) or [directory.last_seen(nowhere)]:
            person, former = job.selection.author, former_ids(entry)
            for user_id in (person, *(earlier := await former.get(person, []))):
                event = Forgotten(channel=entry.channel, user=User(id=user_id))
                ctx = Context(dispatcher.runtime, self._store.room_of(entry), event)
                await asyncio.gather(*dispatcher.start_listeners(ctx, dispatcher.listeners_for(ctx)))
            if earlier:
                await former.delete(person)
        await self._store.erasure.finish(job)

    async def _purge(self, job: Job) -> None:
        """Drop a lost channel's data, if this process would have heard by now that the bot is back in it."""
        entry = await self._store.directory.by_id(job.room)
        if entry is None or entry.rules.lost is None:
            await self._store.jobs.finish(job)
        elif (
            entry.channel.platform == self._adapter.platform
            and self._adapter.serves(entry.channel)
            and self._store.clock.time() - self._connected_since >= SETTLING
        ):
            await self._store.erasure.purge(entry.channel)
