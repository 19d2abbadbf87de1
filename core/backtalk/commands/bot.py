"""The running bot as plugins see it: what a start hook is handed, and `ctx.bot`."""

import asyncio
from collections.abc import Awaitable, Callable, Coroutine, Iterable, Mapping
from contextlib import AbstractAsyncContextManager, suppress
from typing import Any, TypeVar

from backtalk.adapter import Adapter, Reply
from backtalk.commands.conversation import Conversations
from backtalk.commands.failures import Outcome, excused
from backtalk.commands.questions import Questions
from backtalk.commands.ratelimit import RateLimit
from backtalk.errors import StoreUnavailableError
from backtalk.events import Channel, User
from backtalk.faults import report
from backtalk.grammar.command import Command
from backtalk.room import Room
from backtalk.speech.sentence import Sentence, Source
from backtalk.store import Store

Result = TypeVar("Result")

CONNECTING_SECONDS = 30


class Bot:
    def __init__(
        self, adapter: Adapter, store: Store, commands: Mapping[str, Command], owners: Mapping[Any, str]
    ) -> None:
        self.adapter = adapter
        self.store = store
        self.commands = commands
        self.owners = owners
        """The name of the plugin that declared each thing, under which its data is kept."""
        self.questions = Questions(store)
        self.conversations = Conversations(store.clock)
        self.rate_limit = None if adapter.local else RateLimit()
        self.running: set[asyncio.Task[Any]] = set()
        """Handlers, which get a moment to finish when the bot stops. `background` work does not."""
        self.background: set[asyncio.Task[Any]] = set()
        self.stopping = False
        """The adapter no longer listens, but can still send."""
        self.on_fault: Callable[[BaseException], None] = lambda _: None

    @property
    def contact(self) -> str:
        """How people reach the operator."""
        return self.store.config.contact

    @property
    def most_messages(self) -> int:
        """The operator's limit for a channel."""
        return self.store.config.max_messages

    @property
    def out_of_memory(self) -> bool:
        """Whether the store was full when it was last asked to learn."""
        return self.store.connection.full

    def chance(self, percent: float) -> bool:
        """True that often, by the same seeded randomness as the bot's sentences."""
        return self.store.rng.uniform(0, 100) < percent

    async def room(self, channel: Channel) -> Room:
        return await self.store.room(channel)

    async def rooms_of_server(self, channel: Channel) -> list[Room]:
        return await self.store.rooms_of_server(channel)

    async def channels(self, server: str = "") -> list[Channel]:
        """The channels that the store knows, of this platform or of one server, apart from lost ones.

        Some may be direct messages.
        """
        directory, platform = self.store.directory, self.adapter.platform
        if server:
            books = await directory.of_server(Channel(key=f"{platform}:", server=server))
        else:
            keys = await directory.channel_keys(platform)
            books = [await directory.open(Channel(key=key), fresh=False) for key in keys]
        return [book.channel for book in books if book.rules.lost is None]

    def names(self, room: Room, channel: Channel | None = None) -> list[str]:
        """All that the bot is called in a room."""
        more = room.settings.names
        return [*self.adapter.names(channel or room.channel), *(more.split(", ") if more else ())]

    async def post(self, channel: Channel, text: str, *, notify: User | None = None) -> str:
        """Say something that nobody asked for, and return its id. It gives the platform time to connect."""
        with suppress(TimeoutError):
            async with asyncio.timeout(CONNECTING_SECONDS):
                while not (self.adapter.connected or self.stopping):
                    await asyncio.sleep(0.02)
        reply = Reply(channel=channel, text=text, notify=notify, generated=isinstance(text, Sentence))
        room, sources = await self.room(channel), text.sources if isinstance(text, Sentence) else ()
        is_from_here = await room.source.chain.find([source.id for source in sources])
        return await self.send(room, reply, sources if is_from_here else ())

    async def send(self, room: Room, reply: Reply, sources: Iterable[Source] = ()) -> str:
        """Every handler's words leave through here."""
        if reply.generated and not room.settings.talk:
            return ""
        post_id = await self.adapter.send(reply)
        if sources and room.id:
            with suppress(StoreUnavailableError):  # The sentence is out, so an excuse would only confuse.
                await self.store.tracer.note(
                    room.book, reply.channel.thread, post_id, room.source.channel, sources
                )
        return post_id

    def spawn(
        self, work: Coroutine[Any, Any, None], tell: Callable[[str], Awaitable[None]] | None = None
    ) -> None:
        """Carry on with long work. It is cancelled when the bot stops."""

        async def guarded() -> None:
            async with self.guard("background work", tell):
                await work

        tracked(self.background, guarded())

    def guard(
        self, name: str, tell: Callable[[str], Awaitable[None]] | None = None
    ) -> AbstractAsyncContextManager[Outcome]:
        """Keep a handler's failure from going further, and `tell` someone of it."""

        def note(fault: BaseException) -> None:
            report(fault, f"The handler {name!r}")
            self.on_fault(fault)

        return excused(note, tell)

    def may_answer(self, user: User, allowance: str = "") -> bool:
        return self.rate_limit is None or self.rate_limit.allows(f"{allowance} {user.id}")

    def has_used_up(self, user: User, allowance: str) -> bool:
        return self.rate_limit is not None and self.rate_limit.is_reached(f"{allowance} {user.id}")

    def command_named(self, full_name: str) -> Command | None:
        name, _, subcommand = full_name.partition(" ")
        command = self.commands.get(name)
        return command and command.subcommands.get(subcommand, command)


def tracked(tasks: set[asyncio.Task[Any]], work: Coroutine[Any, Any, Result]) -> asyncio.Task[Result]:
    task = asyncio.create_task(work)
    tasks.add(task)
    task.add_done_callback(tasks.discard)
    return task
