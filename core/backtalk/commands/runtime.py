"""What the engine and the built-in commands share while a bot runs. Plugins use `Bot` instead."""

from collections.abc import Awaitable, Callable, Coroutine, Mapping
from contextlib import AbstractAsyncContextManager
from typing import Any

from backtalk.adapter import Adapter
from backtalk.commands.bot import Bot
from backtalk.commands.choices import Choices
from backtalk.commands.conversation import Conversations
from backtalk.commands.failures import Outcome, excused
from backtalk.commands.outbox import Outbox
from backtalk.commands.presence import Presence
from backtalk.commands.questions import Questions
from backtalk.commands.ratelimit import RateLimit
from backtalk.commands.tasks import Tasks, tracked
from backtalk.events import User
from backtalk.faults import report
from backtalk.grammar.command import Command
from backtalk.store import Store

EXPORTS_AN_HOUR = 3


class Runtime:
    def __init__(
        self, adapter: Adapter, store: Store, commands: Mapping[str, Command], owners: Mapping[Any, str]
    ) -> None:
        self.adapter = adapter
        self.store = store
        self.commands = commands
        self.owners = owners
        """The name of the plugin that declared each thing, under which its data is kept."""
        self.running: Tasks = set()
        """Handlers, which get a moment to finish when the bot stops. `background` work does not."""
        self.background: Tasks = set()
        self.questions = Questions(store)
        self.choices = Choices(adapter, store.clock)
        self.conversations = Conversations(store.clock)
        self.presence = Presence(adapter, store.directory)
        self.outbox = Outbox(adapter, store, self.choices, self.running)
        self.bot = Bot(adapter, store, self.outbox, self.presence)
        self.rate_limit = None if adapter.local else RateLimit()
        self._exports = RateLimit(EXPORTS_AN_HOUR, 60 * 60, store.clock.time)
        self.on_fault: Callable[[BaseException], None] = lambda _: None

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

    def may_warn(self, user: User) -> bool:
        """Whether to tell someone that they are past the rate limit, which is done once in its span."""
        return self.rate_limit is not None and self.rate_limit.allows(f"warning {user.id}", most=1)

    def may_export(self, user: User) -> bool:
        return self.adapter.local or self._exports.allows(user.id)

    def has_used_up(self, user: User, allowance: str) -> bool:
        return self.rate_limit is not None and self.rate_limit.is_reached(f"{allowance} {user.id}")

    def command_named(self, full_name: str) -> Command | None:
        name, _, subcommand = full_name.partition(" ")
        command = self.commands.get(name)
        return command and command.subcommands.get(subcommand, command)
