"""Handling a lane's events in order: a command or listeners hear each, and it is recorded in the store."""

import asyncio
from collections.abc import Sequence
from functools import partial
from time import monotonic

from backtalk.commands.choices import Pick, shown
from backtalk.commands.context import Context, message_in
from backtalk.commands.declaration import Listener
from backtalk.commands.dispatcher import NOT_TAKEN, Dispatcher
from backtalk.commands.tasks import tracked
from backtalk.engine.lanes import Ticket
from backtalk.engine.recorder import Recorder
from backtalk.events import Channel, Chosen, Event, Invoked, Message, Pressed, User
from backtalk.faults import contained, report
from backtalk.grammar import parsing
from backtalk.grammar.command import Command
from backtalk.retrying import retry
from backtalk.room import Room
from backtalk.text.cleaning import own_words
from backtalk.text.naming import without_name

# In seconds.
HOLD = 0.25
"""A channel's next event waits this long for a handler, so that quick ones keep their order."""
HOLD_FOR_RULES = 2.0
"""The same for a handler that may change what is learned."""
LATE = 1.0
"""A lane that is this far behind stops waiting for ordinary handlers, so their holds cannot add up."""

Call = tuple[Command, str]
"""A command, and the text of its arguments."""


class Turns:
    def __init__(self, dispatcher: Dispatcher) -> None:
        self._dispatcher = dispatcher
        self._runtime = dispatcher.runtime
        self._store = dispatcher.runtime.store
        self._recorder = Recorder(dispatcher.runtime)

    async def take(self, tickets: Sequence[Ticket]) -> None:
        """Deal with some of one channel's events. Messages that need no answer are learned together."""
        channel = tickets[0].event.channel
        room = await retry(partial(self._room, channel))
        unlearned: list[Ticket] = []
        for ticket in tickets:
            event = ticket.event
            try:
                if event.channel is not channel or room.entry.outdated:
                    room = await retry(partial(self._room, channel := event.channel))
                ctx = self._context(room, event)
                if not ticket.heard and (pick := await self._runtime.choices.pick_in(room, event, ctx.text)):
                    await self._choose(ticket, room, pick)
                    if isinstance(event, Message | Pressed):  # A reaction is news to other listeners too.
                        ticket.heard = True
                        continue
                elif isinstance(event, Pressed):
                    ctx = self._context(room, _as_confirmation(event))
                call = self._call(ctx)
                listeners = [] if call or ticket.heard else self._dispatcher.listeners_for(ctx)
                if call or listeners or not isinstance(event, Message):
                    await self._recorder.learn(room, unlearned)
                    unlearned = []
                    await self._recorder.record(room, event)
                    await self._hear(ticket, ctx, call, listeners)
                ticket.heard = True
                if isinstance(event, Message) and not call:
                    self._runtime.conversations.hear(room, event)
                    unlearned.append(ticket)
            except Exception as fault:
                report(fault, f"Handling a {type(event).__name__} event")
                ticket.settle(False)
        await self._recorder.learn(room, unlearned)

    def overtake(self, ticket: Ticket) -> bool:
        """Start a command or an answer ahead of its turn, since the lanes stand still while the store is
        away.

        True if it was a command, which leaves nothing for the event's turn.
        """
        if ticket.heard or self._runtime.adapter.local:
            return False
        with contained("Answering during an outage"):
            ctx = self._as_last_seen(ticket.event)
            if call := self._call(ctx):
                self._start_command(ticket, ctx, call)
                return True
            if ctx.addressed:
                ticket.heard = True
                self._dispatcher.start_listeners(ctx, self._dispatcher.listeners_for(ctx))
        return False

    def is_expendable(self, message: Message) -> bool:
        """Whether a full queue may shed it. An edit erases the earlier text, so it is not."""
        call = self._call(self._as_last_seen(message))
        return not (message.edited or (call and _changes_rules(call[0])))

    async def _room(self, channel: Channel) -> Room:
        """A channel's room, whose rules may be stale: each handler reads them anew, and writes check them."""
        return self._store.room_of(await self._store.directory.open(channel, fresh=False))

    def _as_last_seen(self, event: Event) -> Context:
        return self._context(self._store.room_of(self._store.directory.last_seen(event.channel)), event)

    def _context(self, room: Room, event: Event) -> Context:
        runtime = self._runtime
        if not isinstance(event, Message):
            return Context(runtime, room, event, message_in(event))
        said = own_words(event.text)
        text = without_name(said, runtime.bot.names(room, event.channel), anywhere=event.addressed)
        if text != said and parsing.recognise(said, room.settings.prefix, runtime.commands):
            text = said  # The name is an argument, as in `!seed backtalk`.
        return Context(runtime, room, event, event, text, event.addressed or text != said)

    def _call(self, ctx: Context) -> Call | None:
        """The command in an event, if any. Bots and edits give none, and replayed messages only some."""
        match ctx.event:
            case Message(edited=None, author=User(bot=False), replayed=replayed):
                spoken = ctx.addressed and parsing.spoken_command(ctx.text)
                call = parsing.recognise(
                    ctx.prefix + spoken if spoken else ctx.text, ctx.prefix, ctx.commands
                )
                return call if call and (call[0].late or not replayed) else None
            case Invoked(author=User(bot=False)) if command := ctx.runtime.command_named(ctx.event.command):
                return command, ""
        return None

    async def _hear(self, ticket: Ticket, ctx: Context, call: Call | None, listeners: list[Listener]) -> None:
        """Start an event's handlers, and hold its lane for a moment."""
        if ticket.heard:
            return
        if call:
            await self._hold(ticket, [self._start_command(ticket, ctx, call)], _changes_rules(call[0]))
        else:
            ticket.heard = True
            await self._hold(ticket, self._dispatcher.start_listeners(ctx, listeners))

    async def _choose(self, ticket: Ticket, room: Room, pick: Pick) -> None:
        """Count a pick, and tell the plugin that offered it."""
        is_heard = pick.act.author.id not in room.ignored
        chosen = await self._runtime.choices.count(room, pick) if is_heard else None
        press = pick.act if isinstance(pick.act, Pressed) else None
        if press:
            tracked(self._runtime.running, self._acknowledge(press, chosen))
        if chosen:
            ctx = Context(self._runtime, room, chosen, addressed=True, press=press, plugin=pick.offer.plugin)
            await self._hold(
                ticket, self._dispatcher.start_listeners(ctx, self._dispatcher.listeners_for(ctx))
            )

    async def _acknowledge(self, press: Pressed, chosen: Chosen | None) -> None:
        """Tell whoever pressed a button what it did, since a button does not show that it is pressed."""
        if chosen is None:
            text = NOT_TAKEN
        elif chosen.choice is None:
            text = "You have taken your choice back."
        else:
            text = f"You chose {shown(chosen.choice)}. Press it again to take that back."
        with contained("Acknowledging a button"):
            await self._runtime.adapter.acknowledge(press, text)

    async def _hold(self, ticket: Ticket, tasks: list[asyncio.Task[bool]], for_rules: bool = False) -> None:
        """Keep the lane waiting for some handlers, but only for a moment."""
        waited = monotonic() - ticket.arrived
        hold = max(HOLD, HOLD_FOR_RULES - waited) if for_rules else min(HOLD, LATE - waited)
        is_local = self._runtime.adapter.local
        if tasks and (hold > 0 or is_local):
            await asyncio.wait(tasks, timeout=None if is_local else hold)

    def _start_command(self, ticket: Ticket, ctx: Context, call: Call) -> asyncio.Task[bool]:
        ticket.heard = True
        task = self._dispatcher.start_command(ctx, *call)
        if call[0].late:  # If it does not get done, the adapter must offer it again.
            ticket.request = task
        return task


def _as_confirmation(press: Pressed) -> Invoked:
    """A press as the command `confirm`. Confirm is the only button that belongs to no plugin."""
    return Invoked(
        channel=press.channel,
        id=press.id,
        author=press.author,
        time=press.time,
        command="confirm",
        arguments={"post": press.message_id},
        private=True,
    )


def _changes_rules(command: Command) -> bool:
    return command.moderator or command.urgent
