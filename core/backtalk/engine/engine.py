"""The engine: it runs an adapter, and queues each event in its channel's lane. `turns.py` handles them."""

import asyncio
from collections.abc import Iterable, Sequence
from contextlib import suppress
from types import ModuleType

from backtalk import metrics
from backtalk.adapter import Adapter
from backtalk.chain import timeline
from backtalk.commands.dispatcher import Dispatcher
from backtalk.commands.plugins import Plugins
from backtalk.commands.runtime import Runtime
from backtalk.commands.tasks import tracked
from backtalk.engine.lanes import Lanes, Ticket
from backtalk.engine.recovery import Recovery
from backtalk.engine.turns import Turns
from backtalk.engine.worker import Worker
from backtalk.events import Channel, Event, Message
from backtalk.faults import contained
from backtalk.grammar.command import Command
from backtalk.markdown.tree import load_parser
from backtalk.redis import keys
from backtalk.redis.notes import Notes
from backtalk.store import Store

DRAIN_SECONDS = 6.0


class Engine:
    def __init__(self, adapter: Adapter, store: Store, plugins: Iterable[ModuleType | str]) -> None:
        self.adapter = adapter
        self.store = store
        loaded = Plugins(plugins)
        self.runtime = Runtime(adapter, store, loaded.commands, loaded.owners)
        self.dispatcher = Dispatcher(self.runtime, loaded)
        self.worker = Worker(self.dispatcher)
        self._turns = Turns(self.dispatcher)
        self._lanes = Lanes(self._take_turn)
        self._recovery = Recovery(adapter, self._lanes.wait_for_space, self.deliver)
        self._starting: set[asyncio.Task[None]] = set()
        metrics.QUEUED.set_function(lambda: self._lanes.waiting)
        metrics.STORE_UP.set_function(lambda: self.worker.store_answers)
        metrics.STORE_FULL.set_function(lambda: store.connection.full)
        metrics.PLATFORM_UP.set_function(lambda: adapter.connected)

    async def run(self) -> None:
        """Serve until the adapter ends or this is cancelled, then finish what is queued."""
        runtime = self.runtime
        if not self.adapter.local:
            load_parser()  # Now, while no channel has to wait for it.
        tracked(self._starting, self._start())
        duties = set(map(asyncio.create_task, (self.worker.watch_store(self._overtake_all), self._do_jobs())))
        if self.store.guide and not self.adapter.read_only:
            duties.add(asyncio.create_task(self.store.guide.start()))
        try:
            await self.adapter.run(self)
        finally:
            runtime.outbox.stopping = True
            try:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.idle(), DRAIN_SECONDS)
            finally:  # A second cancellation skips only the draining.
                self._lanes.close()
                tasks = {*duties, *self._starting, *self._recovery.readers.values()}
                tasks |= runtime.running | runtime.background
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks | self._lanes.workers, timeout=1)
                try:
                    await self.dispatcher.run_hooks("stop")
                finally:
                    await self.adapter.close()

    def problem(self) -> str:
        """Why the bot is not healthy, if it is not."""
        if not self.worker.store_answers:
            return "The store cannot be reached."
        return "" if self.adapter.connected else "The platform is not connected."

    # What an adapter sees: `Host` documents these.

    @property
    def commands(self) -> Sequence[Command]:
        return list(self.runtime.commands.values())

    @property
    def notes(self) -> Notes:
        async def locate(_: bool) -> str:
            return keys.adapter_notes(self.adapter.platform)

        return Notes(self.store.connection, locate)

    def listens_for(self, kind: type[Event]) -> bool:
        return any(listener.event is kind for listener in self.dispatcher.plugins.listeners)

    def submit(self, event: Event) -> asyncio.Future[bool]:
        ticket = self._ticket(event)
        is_crowded = self._lanes.is_crowded(event.channel.key)
        if not self.worker.store_answers and self._turns.overtake(ticket):
            ticket.settle(True)
        elif is_crowded and isinstance(event, Message) and self._turns.is_expendable(event):
            self._lanes.shed(ticket)
            self._recovery.note(event)
        else:
            self._lanes.add(ticket)
        return ticket.done

    async def deliver(self, events: Sequence[Event]) -> bool:
        tickets = list(map(self._ticket, events))
        for ticket in tickets:
            await self._lanes.wait_for_space(ticket.event.channel.key)
            self._lanes.add(ticket)
        return all([await ticket.done for ticket in tickets])

    async def recovered(self, channel: Channel) -> None:
        await self._recovery.finished(channel.key)

    async def idle(self) -> None:
        while tasks := self._starting | self._lanes.workers | self.runtime.running:
            await asyncio.wait(tasks)

    async def channels(self, server: str = "") -> list[Channel]:
        return await self.runtime.presence.stored(server)

    async def recent(self, channel: Channel, count: int) -> list[Message]:
        room = await self.store.room(channel)
        stored = await room.chain.fetch(await timeline.newest(room.chain, count))
        return [record.as_message(room.channel) for _, record in stored]

    # No handler runs before the start hooks are done.

    async def _start(self) -> None:
        await self.dispatcher.run_hooks("start")
        if self.adapter.local:  # A terminal may be gone again before the worker's first round.
            with contained("A job"):
                await self.worker.do_due()

    async def _take_turn(self, tickets: Sequence[Ticket]) -> None:
        await self._started()
        await self._turns.take(tickets)

    async def _do_jobs(self) -> None:
        await self._started()
        await self.worker.do_jobs()

    async def _started(self) -> None:
        if self._starting:
            await asyncio.wait(self._starting)

    def _overtake_all(self) -> None:
        for ticket in self._lanes:
            self._turns.overtake(ticket)

    def _ticket(self, event: Event) -> Ticket:
        metrics.count_event(event)
        self.runtime.presence.note(event)
        return Ticket(event, asyncio.get_running_loop().create_future(), heard=self.adapter.read_only)
