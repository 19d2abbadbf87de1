"""Running handlers: who may run what is enforced here, and a handler's failure stops here."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Coroutine
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from typing import Any

from backtalk import metrics
from backtalk.adapter import Adapter
from backtalk.commands.context import Context, UnconfirmedError
from backtalk.commands.declaration import Listener
from backtalk.commands.plugins import Plugins
from backtalk.commands.ratelimit import RateLimit
from backtalk.errors import BacktalkError, StoreUnavailableError, UsageError
from backtalk.events import Forgotten, Invoked, Message, User
from backtalk.faults import report
from backtalk.grammar import parsing
from backtalk.grammar.command import TIMEOUT, Command
from backtalk.retrying import retry

log = logging.getLogger(__name__)

APOLOGY = "Sorry, that went wrong on my side."
STORE_AWAY = "I cannot reach my store just now. Please try again in a minute."
STORE_AWAITED = "I cannot reach my store just now. I will do that as soon as it is back."


class Dispatcher:
    def __init__(self, adapter: Adapter, plugins: Plugins) -> None:
        self.adapter = adapter
        self.plugins = plugins
        self.rate_limit = None if adapter.local else RateLimit()
        self.running: set[asyncio.Task[None]] = set()
        self.background: set[asyncio.Task[None]] = set()

    def named(self, full_name: str) -> Command | None:
        name, _, subcommand = full_name.partition(" ")
        command = self.plugins.commands.get(name)
        return command and command.subcommands.get(subcommand, command)

    def start_command(self, ctx: Context, command: Command, arguments: str = "") -> asyncio.Task[None]:
        """Run a command for a typed message with the text of its `arguments`, or for an `Invoked`."""
        return _tracked(self.running, self._command(self._for(ctx, command), command, arguments))

    def listeners_for(self, ctx: Context) -> list[Listener]:
        """Listeners hear only messages that could be answered, so neither replays nor bots."""
        event = ctx.event
        if isinstance(event, Message) and (event.replayed or event.author.bot):
            return []
        return [one for one in self.plugins.listeners if isinstance(event, one.event) and _wants(one, ctx)]

    def start_listeners(self, ctx: Context, listeners: list[Listener]) -> list[asyncio.Task[None]]:
        return [
            _tracked(
                self.running, self._listener(replace(ctx, plugin=self.plugins.owners[listener]), listener)
            )
            for listener in listeners
        ]

    def spawn(self, ctx: Context, work: Coroutine[Any, Any, None]) -> None:
        async def contained() -> None:
            async with self._contained(ctx, "background work"):
                await work

        _tracked(self.background, contained())

    def may_answer(self, user: User, allowance: str = "") -> bool:
        return self.rate_limit is None or self.rate_limit.allows(f"{allowance} {user.id}")

    async def run_confirmed(self, ctx: Context, asked: Invoked) -> None:
        command = self.named(asked.command)
        if command is not None:
            ctx = replace(self._for(ctx, command), asked=asked)
            if command.moderator and not await self.adapter.is_moderator(ctx.channel, ctx.author):
                raise BacktalkError(_refusal(ctx, command))
            await self._call(ctx, command, asked)

    def _for(self, ctx: Context, command: Command) -> Context:
        return replace(ctx, command=command, plugin=self.plugins.owners[command])

    async def _command(self, ctx: Context, command: Command, arguments: str) -> None:
        async with self._contained(ctx, command.full_name):
            if ctx.room.store.connection.up:  # Another process may have changed who is ignored.
                with suppress(StoreUnavailableError):
                    await ctx.room.refresh()
            moderating = command.moderator and not ctx.channel.direct
            moderating = moderating and await self.adapter.is_moderator(ctx.channel, ctx.author)
            if not (moderating or await self._is_heard(ctx, command)):
                return
            if ctx.channel.direct and not command.direct:
                raise BacktalkError(f"That works only in a channel. Here, try {ctx.prefix}privacy.")
            if command.moderator and not moderating:
                raise BacktalkError(_refusal(ctx, command))

            async def run() -> None:
                if not ctx.room.store.connection.up:
                    await ctx.room.refresh()  # It raises, or finds that the store is back.
                ctx.event = invoked = await self._invocation(ctx, command, arguments)
                await self._call(ctx, command, invoked)

            try:
                await (self._when_store_is_there(ctx, run) if command.privacy else run())
            except UsageError as mistake:
                usage = " or ".join(f"{ctx.prefix}{member.usage}" for member in command.family())
                raise BacktalkError(f"{mistake} Usage: {usage}") from None

    async def _is_heard(self, ctx: Context, command: Command) -> bool:
        """Apply the ignore list and the rate limit, from which moderators at their work are exempt."""
        if (command.urgent or ctx.author.id not in ctx.room.ignored) and self.may_answer(ctx.author):
            return True
        if command.urgent:
            ctx.muted = not self.may_answer(ctx.author, allowance="urgent")
        elif isinstance(ctx.event, Invoked):  # The platform would show silence as a failure.
            await ctx.reply("I am not taking that from you just now.", private=True)
        return command.urgent

    async def _invocation(self, ctx: Context, command: Command, arguments: str) -> Invoked:
        if isinstance(ctx.event, Invoked):
            return ctx.event
        assert isinstance(ctx.event, Message)
        return Invoked(
            channel=ctx.channel,
            id=ctx.event.id,
            author=ctx.author,
            time=ctx.time,
            command=command.full_name,
            arguments={**await parsing.read_arguments(command, arguments, ctx.read_person)},
        )

    async def _call(self, ctx: Context, command: Command, invoked: Invoked) -> None:
        values = parsing.check_arguments(command, invoked.arguments)
        with metrics.REPLY_SECONDS.time():
            async with asyncio.timeout(command.timeout):
                answer = await command.handler(ctx, **values)
            if answer is not None and answer != "":
                await ctx.reply(str(answer))

    async def _when_store_is_there(self, ctx: Context, run: Callable[[], Awaitable[None]]) -> None:
        try:
            await run()
        except StoreUnavailableError:
            await self._tell(ctx, STORE_AWAITED)
            await retry(run)

    async def _listener(self, ctx: Context, listener: Listener) -> None:
        async def run() -> None:
            await ctx.room.refresh()
            if ctx.author.id in ctx.room.ignored:
                return
            async with asyncio.timeout(TIMEOUT):
                answer = await listener.handler(ctx, ctx.event)
            if answer and (not ctx.author.id or self.may_answer(ctx.author)):
                await ctx.reply(str(answer))

        # An erasure waits for the store, and is nobody else's news.
        ctx.muted = erasing = isinstance(ctx.event, Forgotten)
        # Nobody asked for a listener that hears everything, so its failures go to the log alone.
        quietly = not ctx.addressed or ctx.author.id in ctx.room.ignored
        async with self._contained(ctx, listener.handler.__name__, quietly=quietly):
            await (retry(run) if erasing else run())

    @asynccontextmanager
    async def _contained(self, ctx: Context, name: str, *, quietly: bool = False) -> AsyncIterator[None]:
        try:
            yield
        except UnconfirmedError:
            return
        except StoreUnavailableError:
            excuse = STORE_AWAY
        except BacktalkError as refusal:
            excuse = str(refusal)
        except (Exception, SystemExit, asyncio.CancelledError) as fault:
            if (task := asyncio.current_task()) and task.cancelling():
                raise  # The bot is stopping. Otherwise the handler only awaited something that was cancelled.
            report(fault, f"The handler {name!r}")
            excuse = APOLOGY
        else:
            return
        if not quietly:
            await self._tell(ctx, excuse)

    async def _tell(self, ctx: Context, text: str) -> None:
        try:
            await ctx.reply(text, private=True)
        except BacktalkError as problem:
            log.warning("Could not answer in %r: %s", ctx.channel.key, problem)
        except Exception as fault:
            report(fault, "Sending a reply")


def _refusal(ctx: Context, command: Command) -> str:
    return command.refusal.replace("{prefix}", ctx.prefix)


def _wants(listener: Listener, ctx: Context) -> bool:
    try:
        return listener.when is None or listener.when(ctx)
    except Exception as fault:
        report(fault, f"The condition of {listener.handler.__name__!r}")
        return False


def _tracked(tasks: set[asyncio.Task[None]], work: Coroutine[Any, Any, None]) -> asyncio.Task[None]:
    task = asyncio.create_task(work)
    tasks.add(task)
    task.add_done_callback(tasks.discard)
    return task
