"""The engine: it takes an adapter's events, runs commands and listeners, and learns and unlearns."""

import asyncio
import logging
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import partial
from types import ModuleType

from backtalk import metrics
from backtalk.adapter import Adapter
from backtalk.chain import timeline
from backtalk.commands import grammar
from backtalk.commands.context import Context
from backtalk.commands.declaration import Command
from backtalk.commands.dispatcher import Dispatcher
from backtalk.commands.plugins import Plugins
from backtalk.errors import BacktalkError, StoreUnavailableError
from backtalk.events import Channel, Event, Forgotten, Invoked, Message, User
from backtalk.faults import persistently, report
from backtalk.lanes import Lanes
from backtalk.scribe import Scribe
from backtalk.store import keys
from backtalk.store.notes import Notes
from backtalk.store.room import Room
from backtalk.store.store import Store
from backtalk.text.cleaning import own_words
from backtalk.text.naming import without_name

log = logging.getLogger(__name__)

# In seconds. A channel's next event waits a moment for a handler, so that quick ones keep their order.
HOLD = 0.25
HOLD_FOR_RULES = 2.0
DRAIN = 6.0
CHORE_INTERVAL = 1.0


class Engine:
    def __init__(self, adapter: Adapter, store: Store, plugins: Iterable[ModuleType | str]) -> None:
        self.adapter = adapter
        self.store = store
        self.dispatcher = Dispatcher(adapter, Plugins(plugins))
        self._scribe = Scribe(adapter, store)
        self._lanes = Lanes(self._handle)
        store.chores.on_forget.append(self._announce_forgotten)
        metrics.QUEUED.set_function(lambda: self._lanes.waiting)
        metrics.STORE_UP.set_function(lambda: store.connection.up)
        metrics.PLATFORM_UP.set_function(lambda: adapter.connected)

    async def run(self) -> None:
        """Serve until the adapter ends or this is cancelled, then finish what is queued."""
        janitor = asyncio.create_task(self._do_chores())
        try:
            await self.adapter.run(self)
        finally:
            with suppress(TimeoutError):
                await asyncio.wait_for(self.idle(), DRAIN)
            if self._lanes.waiting:
                log.warning("Stopping with %d events still queued.", self._lanes.waiting)
            tasks = {janitor, *self._lanes.workers, *self.dispatcher.running, *self.dispatcher.background}
            for task in tasks:
                task.cancel()
            await asyncio.wait(tasks, timeout=1)
            await self.adapter.close()

    def problem(self) -> str:
        """Why the bot is not healthy, if it is not."""
        if not self.store.connection.up:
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
        metrics.count_event(event)
        # While the store is away the lanes stand still, so commands overtake them to say so.
        if not self.store.connection.up and self._start_command(self._context(self._last_seen(event), event)):
            done = asyncio.get_running_loop().create_future()
            done.set_result(True)
            return done
        return self._lanes.add(event, expendable=lambda: self._is_expendable(event))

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

    async def _handle(self, events: Sequence[Event]) -> None:
        """Deal with some of one channel's events. Messages that need no answer are learned together."""
        unlearned: list[Message] = []
        for event in events:
            room = await persistently(partial(self.store.room, event.channel))
            ctx = self._context(room, event)
            command = self._command(ctx)
            listeners = [] if command else self.dispatcher.listeners_for(ctx)
            if command or listeners or not isinstance(event, Message):
                await self._scribe.learn(room, unlearned)
                unlearned = []
            if command:
                changes_rules = command[0].moderator or command[0].urgent
                task = self.dispatcher.start_command(ctx, *command)
                await asyncio.wait([task], timeout=HOLD_FOR_RULES if changes_rules else HOLD)
                continue
            if isinstance(event, Message):
                unlearned.append(event)
            else:
                await self._scribe.record(room, event)
            if listeners:
                await asyncio.wait(self.dispatcher.start_listeners(ctx, listeners), timeout=HOLD)
        await self._scribe.learn(room, unlearned)

    def _context(self, room: Room, event: Event) -> Context:
        if not isinstance(event, Message):
            return Context(self.dispatcher, room, event)
        said = own_words(event.text)
        text = without_name(said, self.adapter.names(event.channel), anywhere=event.addressed)
        if text != said and grammar.recognise(said, room.settings.prefix, self.dispatcher.plugins.commands):
            text = said  # The name is an argument, as in `!seed backtalk`.
        return Context(self.dispatcher, room, event, text, event.addressed or text != said)

    def _command(self, ctx: Context) -> tuple[Command, str] | None:
        """The command that an event calls for, if its sender can be obeyed, and the text of its arguments."""
        match ctx.event:
            case Message(replayed=False, edited=None, author=User(bot=False)):
                return grammar.recognise(ctx.text, ctx.prefix, ctx.commands)
            case Invoked(author=User(bot=False)) if command := self.dispatcher.named(ctx.event.command):
                return command, ""
        return None

    def _start_command(self, ctx: Context) -> bool:
        if command := self._command(ctx):
            self.dispatcher.start_command(ctx, *command)
        return command is not None

    def _last_seen(self, event: Event) -> Room:
        return self.store.cached_room(event.channel.key) or Room(self.store, event.channel)

    def _is_expendable(self, event: Event) -> bool:
        command = self._command(self._context(self._last_seen(event), event))
        return isinstance(event, Message) and not (command and (command[0].urgent or command[0].moderator))

    async def _announce_forgotten(self, platform: str, user_id: str) -> None:
        for room_id in await self.store.connection.call("SMEMBERS", keys.plugin_rooms(platform)):
            if room := await self.store.room_by_id(room_id.decode()):
                ctx = self._context(room, Forgotten(channel=room.channel, user=User(id=user_id)))
                await asyncio.gather(
                    *self.dispatcher.start_listeners(ctx, self.dispatcher.listeners_for(ctx))
                )

    async def _do_chores(self) -> None:
        """This is also the heartbeat that notices when the store goes away and comes back."""
        away = False
        while True:
            try:
                await self.store.chores.do_due()
                away = False
            except StoreUnavailableError as outage:
                if not away:
                    log.warning("%s Events wait until it is back.", outage)
                away = True
            except BacktalkError as problem:
                log.warning("%s", problem)
            except Exception as fault:
                report(fault, "A chore")
            await asyncio.sleep(CHORE_INTERVAL)
