"""The engine: it takes an adapter's events, runs commands and listeners, and learns and unlearns."""

import asyncio
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from time import monotonic
from types import ModuleType

from backtalk import metrics
from backtalk.adapter import Adapter
from backtalk.chain import timeline
from backtalk.commands.context import Context
from backtalk.commands.declaration import Listener
from backtalk.commands.dispatcher import Dispatcher
from backtalk.commands.plugins import Plugins
from backtalk.errors import StoreUnavailableError
from backtalk.events import Channel, Event, Forgotten, Invoked, Message, User
from backtalk.faults import contained, report
from backtalk.grammar import parsing
from backtalk.grammar.command import Command
from backtalk.lanes import Lanes, Ticket
from backtalk.recovery import Recovery
from backtalk.redis import keys
from backtalk.redis.notes import Notes
from backtalk.retrying import retry
from backtalk.scribe import Scribe
from backtalk.store.room import Room
from backtalk.store.store import Store
from backtalk.text.cleaning import own_words
from backtalk.text.naming import without_name

log = logging.getLogger(__name__)

# In seconds.
HOLD = 0.25
"""A channel's next event waits this long for a handler, so that quick ones keep their order."""
HOLD_FOR_RULES = 2.0
"""The same for a handler that may change what is learned."""
LATE = 1.0
"""A lane that is this far behind stops waiting for ordinary handlers, so their holds cannot add up."""
DRAIN = 6.0
HEARTBEAT = 1.0
AFTER_FAILED_CHORE = 30.0


class Engine:
    def __init__(self, adapter: Adapter, store: Store, plugins: Iterable[ModuleType | str]) -> None:
        self.adapter = adapter
        self.store = store
        self.dispatcher = Dispatcher(adapter, Plugins(plugins))
        self._scribe = Scribe(adapter, store)
        self._lanes = Lanes(self._handle)
        self._recovery = Recovery(adapter, self._lanes.has_room, self.deliver)
        self._outage = False
        store.chores.on_forget.append(self._announce_forgotten)
        metrics.QUEUED.set_function(lambda: self._lanes.waiting)
        metrics.STORE_UP.set_function(self._store_answers)
        metrics.STORE_FULL.set_function(lambda: store.connection.full)
        metrics.PLATFORM_UP.set_function(lambda: adapter.connected)

    async def run(self) -> None:
        """Serve until the adapter ends or this is cancelled, then finish what is queued."""
        duties = {asyncio.create_task(self._watch_store()), asyncio.create_task(self._do_chores())}
        try:
            await self.adapter.run(self)
        finally:
            try:
                with suppress(TimeoutError):
                    await asyncio.wait_for(self.idle(), DRAIN)
            finally:  # A second cancellation skips only the draining.
                self._lanes.close()
                tasks = (
                    duties
                    | {*self._recovery.readers.values()}
                    | self.dispatcher.running
                    | self.dispatcher.background
                )
                for task in tasks:
                    task.cancel()
                await asyncio.wait(tasks | self._lanes.workers, timeout=1)
                await self.adapter.close()

    def problem(self) -> str:
        """Why the bot is not healthy, if it is not."""
        if not self._store_answers():
            return "The store cannot be reached."
        return "" if self.adapter.connected else "The platform is not connected."

    # What an adapter sees: `Host` documents these.

    @property
    def commands(self) -> Sequence[Command]:
        return list(self.dispatcher.plugins.commands.values())

    @property
    def notes(self) -> Notes:
        async def locate(_: bool) -> str:
            return keys.adapter_notes(self.adapter.platform)

        return Notes(self.store.connection, locate)

    def submit(self, event: Event) -> asyncio.Future[bool]:
        ticket = _ticket(event)
        if not self._store_answers() and self._overtake(ticket):
            ticket.settle(True)
        elif (
            self._lanes.is_crowded(event.channel.key)
            and isinstance(event, Message)
            and self._is_expendable(event)
        ):
            self._lanes.shed(ticket)
            self._recovery.note(event)
        else:
            self._lanes.add(ticket)
        return ticket.done

    async def deliver(self, events: Sequence[Event]) -> bool:
        tickets = list(map(_ticket, events))
        for ticket in tickets:
            await self._lanes.has_room(ticket.event.channel.key)
            self._lanes.add(ticket)
        return all([await ticket.done for ticket in tickets])

    async def recovered(self, channel: Channel) -> None:
        await self._recovery.finished(channel.key)

    async def idle(self) -> None:
        while tasks := self._lanes.workers | self.dispatcher.running:
            await asyncio.wait(tasks)

    async def channels(self) -> list[Channel]:
        rooms = [
            await self.store.room(Channel(key=key))
            for key in await self.store.channel_keys(self.adapter.platform)
        ]
        return [room.channel for room in rooms if room.lost is None]

    async def recent(self, channel: Channel, count: int) -> list[Message]:
        room = await self.store.room(channel)
        await room.refresh()
        stored = await room.chain.fetch(await timeline.newest(room.chain, count))
        return [record.as_message(room.channel) for _, record in stored]

    # The way of an event.

    async def _handle(self, tickets: Sequence[Ticket]) -> None:
        """Deal with some of one channel's events. Messages that need no answer are learned together."""
        channel = tickets[0].event.channel
        room = await retry(partial(self.store.room, channel))
        unlearned: list[Message] = []
        for ticket in tickets:
            event = ticket.event
            try:
                if event.channel is not channel:
                    channel = event.channel
                    room = await retry(partial(self.store.room, channel))
                ctx = self._context(room, event)
                command = self._command(ctx)
                listeners = [] if command or ticket.heard else self.dispatcher.listeners_for(ctx)
                if command or listeners or not isinstance(event, Message):
                    await self._scribe.learn(room, unlearned)
                    unlearned = []
                    if not isinstance(event, Message | Invoked):
                        await self._scribe.record(room, event)
                    await self._hear(ticket, ctx, command, listeners)
                ticket.heard = True
                if isinstance(event, Message) and not command:
                    unlearned.append(event)
            except Exception as fault:
                report(fault, f"Handling a {type(event).__name__} event")
        await self._scribe.learn(room, unlearned)

    async def _hear(
        self, ticket: Ticket, ctx: Context, command: tuple[Command, str] | None, listeners: list[Listener]
    ) -> None:
        """Start an event's handlers, and hold its lane for a moment."""
        if ticket.heard:
            return
        ticket.heard = True
        waited = monotonic() - ticket.arrived
        hold = min(HOLD, LATE - waited)
        if command:
            tasks = [self.dispatcher.start_command(ctx, *command)]
            hold = max(HOLD, HOLD_FOR_RULES - waited) if _changes_rules(command[0]) else hold
        else:
            tasks = self.dispatcher.start_listeners(ctx, listeners)
        if tasks and (hold > 0 or self.adapter.local):
            await asyncio.wait(tasks, timeout=None if self.adapter.local else hold)

    def _context(self, room: Room, event: Event) -> Context:
        if not isinstance(event, Message):
            return Context(self.dispatcher, room, event)
        said = own_words(event.text)
        text = without_name(said, self.adapter.names(event.channel), anywhere=event.addressed)
        if text != said and parsing.recognise(said, room.settings.prefix, self.dispatcher.plugins.commands):
            text = said  # The name is an argument, as in `!seed backtalk`.
        return Context(self.dispatcher, room, event, text, event.addressed or text != said)

    def _command(self, ctx: Context) -> tuple[Command, str] | None:
        """The command that an event calls for, if its sender can be obeyed, and the text of its arguments."""
        match ctx.event:
            case Message(replayed=False, edited=None, author=User(bot=False)):
                return parsing.recognise(ctx.text, ctx.prefix, ctx.commands)
            case Invoked(author=User(bot=False)) if command := self.dispatcher.named(ctx.event.command):
                return command, ""
        return None

    # While the store is away.

    def _overtake(self, ticket: Ticket) -> bool:
        """The lanes stand still, so hear at once whoever asks for something. True if that was a command."""
        if ticket.heard or self.adapter.local:
            return False
        with contained("Answering during an outage"):
            ctx = self._as_last_seen(ticket.event)
            if command := self._command(ctx):
                ticket.heard = True
                self.dispatcher.start_command(ctx, *command)
                return True
            if ctx.addressed:
                ticket.heard = True
                self.dispatcher.start_listeners(ctx, self.dispatcher.listeners_for(ctx))
        return False

    def _is_expendable(self, event: Message) -> bool:
        if event.edited:  # An edit erases the earlier text.
            return False
        command = self._command(self._as_last_seen(event))
        return not (command and _changes_rules(command[0]))

    def _as_last_seen(self, event: Event) -> Context:
        room = self.store.cached_room(event.channel.key) or Room(self.store, event.channel)
        return self._context(room, event)

    def _store_answers(self) -> bool:
        return self.store.connection.up and not self._outage

    async def _watch_store(self) -> None:
        """Notice when the store goes away and comes back, even if nobody is talking."""
        while True:
            await asyncio.sleep(HEARTBEAT / 10 if self._outage else HEARTBEAT)
            with contained("Checking the store"):
                try:
                    await self.store.connection.call("SCAN", 0, "COUNT", 1)  # It asks every primary.
                except StoreUnavailableError as outage:
                    if not self._outage:
                        log.warning("%s Events wait until it is back.", outage)
                        for ticket in self._lanes:
                            self._overtake(ticket)
                    self._outage = True
                else:
                    if self._outage:
                        log.info("The store is back, and %d events are waiting.", self._lanes.waiting)
                    self._outage = False

    # Chores.

    async def _announce_forgotten(self, platform: str, user_id: str) -> None:
        """Tell plugins in each room where they keep data, or else once, for data that they keep elsewhere."""
        ids = await self.store.connection.call("SMEMBERS", keys.plugin_rooms(platform))
        rooms = [room for id in ids if (room := await self.store.room_by_id(id.decode()))]
        for room in rooms or [Room(self.store, Channel(key=f"{platform}:", direct=True))]:
            ctx = self._context(room, Forgotten(channel=room.channel, user=User(id=user_id)))
            await asyncio.gather(*self.dispatcher.start_listeners(ctx, self.dispatcher.listeners_for(ctx)))

    async def _do_chores(self) -> None:
        while True:
            pause = AFTER_FAILED_CHORE
            with contained("A chore"):
                await retry(self.store.chores.do_due)
                pause = HEARTBEAT
            await asyncio.sleep(pause)


def _ticket(event: Event) -> Ticket:
    metrics.count_event(event)
    return Ticket(event, asyncio.get_running_loop().create_future())


def _changes_rules(command: Command) -> bool:
    return command.moderator or command.urgent
