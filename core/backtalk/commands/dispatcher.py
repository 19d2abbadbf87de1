"""Starting handlers. Who may run what, and how often, is enforced here."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import AsyncExitStack, suppress
from dataclasses import replace
from functools import partial
from weakref import WeakValueDictionary

from backtalk.adapter import Adapter
from backtalk.commands import calls
from backtalk.commands.bot import Bot, tracked
from backtalk.commands.context import Context
from backtalk.commands.declaration import Listener, Moment
from backtalk.commands.plugins import Plugins
from backtalk.commands.questions import Question
from backtalk.commands.ringing import ring_if_ours
from backtalk.commands.timers import TimerJob
from backtalk.errors import BacktalkError, StoreUnavailableError, UsageError
from backtalk.events import Forgotten, Invoked, Message
from backtalk.faults import report
from backtalk.grammar import parsing
from backtalk.grammar.command import TIMEOUT, Command
from backtalk.retrying import retry
from backtalk.store import Store

HOOK_SECONDS = 60
STORE_AWAITED = "I cannot reach my store just now. I will do that as soon as it is back."


class Dispatcher(Bot):
    def __init__(self, adapter: Adapter, store: Store, plugins: Plugins) -> None:
        super().__init__(adapter, store, plugins.commands, plugins.owners)
        self.plugins = plugins
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        store.directory.declared.update(plugins.settings)
        store.jobs.register("timer", TimerJob, partial(ring_if_ours, self, plugins.timers))

    def start_command(self, ctx: Context, command: Command, arguments: str = "") -> asyncio.Task[bool]:
        """Run a command, typed or `Invoked`. The task gives False if it failed, and not merely refused."""
        return tracked(self.running, self._command(calls.for_command(ctx, command), command, arguments))

    def listeners_for(self, ctx: Context) -> list[Listener]:
        """Listeners hear of nothing that bots do, nor of messages from while the bot was away."""
        event = ctx.event
        if ctx.author.bot or (isinstance(event, Message) and event.replayed):
            return []
        return [
            one for one in self.plugins.listeners if isinstance(event, one.event) and self._wants(one, ctx)
        ]

    def start_listeners(self, ctx: Context, listeners: list[Listener]) -> list[asyncio.Task[bool]]:
        return [
            tracked(self.running, self._listener(replace(ctx, plugin=self.owners[listener]), listener))
            for listener in listeners
        ]

    async def run_hooks(self, moment: Moment) -> None:
        hooks = [hook for hook in self.plugins.hooks if hook.moment == moment]
        for hook in hooks if moment == "start" else reversed(hooks):
            async with self.guard(hook.handler.__name__), asyncio.timeout(HOOK_SECONDS):
                await hook.handler(self)

    async def _command(self, ctx: Context, command: Command, arguments: str) -> bool:
        # An old request may be read many times, and only the one that is obeyed is answered.
        replayed = ctx.message is not None and ctx.message.replayed
        async with (
            self.guard(command.full_name, None if replayed else ctx.tell) as outcome,
            AsyncExitStack() as stack,
        ):
            if command.late:  # One person's requests take effect in order, however long each takes.
                await stack.enter_async_context(self._turns.setdefault(ctx.author.id, asyncio.Lock()))
            if self.store.connection.up:  # Another process may have changed who is ignored.
                with suppress(StoreUnavailableError):
                    await ctx.room.refresh()
            if await self._admits(ctx, command):
                run = partial(self._run, ctx, command, arguments)
                await (_once_store_is_there(ctx, run) if command.privacy else run())
        return not outcome.failed

    async def _admits(self, ctx: Context, command: Command) -> bool:
        """Say whether a command is to run, or raise the reason if that is worth telling."""
        moderating = command.moderator and not ctx.channel.direct and await self._moderates(ctx)
        if not (moderating or await self._is_heard(ctx, command)):
            return False
        if ctx.channel.direct and not command.direct:
            raise BacktalkError(f"That works only in a channel. Here, try {ctx.prefix}privacy.")
        if command.moderator and not moderating:
            raise calls.refusal(ctx, command)
        return True

    async def _moderates(self, ctx: Context) -> bool:
        """Asking costs a call to the platform, so someone who keeps being refused is not asked about."""
        if self.has_used_up(ctx.author, "refusals"):
            return False
        if await self.adapter.is_moderator(ctx.channel, ctx.author):
            return True
        self.may_answer(ctx.author, "refusals")
        return False

    async def _is_heard(self, ctx: Context, command: Command) -> bool:
        """Apply the ignore list and the rate limit, from which moderators at their work are exempt."""
        if (command.urgent or ctx.author.id not in ctx.room.ignored) and self.may_answer(ctx.author):
            return True
        if command.urgent:
            ctx.muted = not self.may_answer(ctx.author, allowance="urgent")
        elif isinstance(ctx.event, Invoked):  # The platform would show silence as a failure.
            await ctx.reply("I am not taking that from you just now.", private=True)
        return command.urgent

    async def _run(self, ctx: Context, command: Command, arguments: str) -> None:
        if not self.store.connection.up:
            await ctx.room.refresh()  # It raises, or finds that the store is back.
        if command.erases:
            await self.questions.take(ctx.channel, ctx.author)
        try:
            if not isinstance(ctx.event, Invoked):
                given = await parsing.read_arguments(command, arguments, ctx.read_person)
                ctx.event = ctx.as_call(command.full_name, given)
            await calls.call(ctx, command, ctx.event)
        except UsageError as mistake:
            usage = " or ".join(f"{ctx.prefix}{member.usage}" for member in command.family())
            raise BacktalkError(f"{mistake} Usage: {usage}") from None

    async def _listener(self, ctx: Context, listener: Listener) -> bool:
        async def run() -> None:
            await ctx.room.refresh()
            if ctx.author.id not in ctx.room.ignored:
                async with asyncio.timeout(TIMEOUT):
                    answer = await listener.handler(ctx, ctx.event)
                await ctx.answer_with(answer or None)

        async def rerun(question: Question) -> None:
            await self._listener(replace(ctx, asked=question, addressed=True), listener)

        ctx.rerun = rerun if ctx.author.id else None
        # An erasure waits for the store, and is nobody else's news. An old edit is no news at all.
        erasing = isinstance(ctx.event, Forgotten)
        ctx.muted = erasing or bool(ctx.message and ctx.message.replayed)
        # Nobody asked for a listener that hears everything, so its failures go to the log alone.
        is_awaited = ctx.addressed and ctx.author.id not in ctx.room.ignored
        async with self.guard(listener.handler.__name__, ctx.tell if is_awaited else None) as outcome:
            await (retry(run) if erasing else run())
        return not outcome.failed

    def _wants(self, listener: Listener, ctx: Context) -> bool:
        try:
            return listener.when is None or listener.when(ctx)
        except Exception as fault:
            report(fault, f"The condition of {listener.handler.__name__!r}")
            self.on_fault(fault)
            return False


async def _once_store_is_there(ctx: Context, run: Callable[[], Awaitable[None]]) -> None:
    try:
        await run()
    except StoreUnavailableError:
        await ctx.tell(STORE_AWAITED)
        await retry(run)
