"""Starting handlers. Who may run what, and how often, is enforced here."""

import asyncio
from collections.abc import Awaitable, Callable
from contextlib import nullcontext, suppress
from dataclasses import replace
from functools import partial
from time import monotonic
from weakref import WeakValueDictionary

from backtalk import metrics
from backtalk.commands import calls
from backtalk.commands.context import Context
from backtalk.commands.declaration import Listener, Moment
from backtalk.commands.plugins import Plugins
from backtalk.commands.questions import Question
from backtalk.commands.ringing import ring_if_ours
from backtalk.commands.runtime import Runtime
from backtalk.commands.tasks import tracked
from backtalk.errors import BacktalkError, StoreUnavailableError, UsageError
from backtalk.events import Forgotten, Invoked, Message
from backtalk.faults import report
from backtalk.grammar.command import TIMEOUT, Command
from backtalk.privacy.alarms import TimerJob
from backtalk.retrying import retry

HOOK_SECONDS = 60
NOT_TAKEN = "I am not taking that from you just now."
WAIT = "⏳"
STORE_AWAITED = "I cannot reach my store just now. I will do that as soon as it is back."


class Dispatcher:
    def __init__(self, runtime: Runtime, plugins: Plugins) -> None:
        self.runtime = runtime
        self.plugins = plugins
        self._turns: WeakValueDictionary[str, asyncio.Lock] = WeakValueDictionary()
        runtime.store.directory.declared.update(plugins.settings)
        runtime.store.jobs.register("timer", TimerJob, partial(ring_if_ours, runtime, plugins.timers))

    def start_command(self, ctx: Context, command: Command, arguments: str = "") -> asyncio.Task[bool]:
        """Run a command, typed or `Invoked`. The task gives False if it failed, and not merely refused."""
        return tracked(
            self.runtime.running, self._command(calls.for_command(ctx, command), command, arguments)
        )

    def listeners_for(self, ctx: Context) -> list[Listener]:
        """Listeners hear of nothing that bots do, nor of messages from while the bot was away.

        If the context names a plugin, only that one's listeners hear.
        """
        event = ctx.event
        if ctx.author.bot or (isinstance(event, Message) and event.replayed):
            return []
        return [
            one
            for one in self.plugins.listeners
            if isinstance(event, one.event)
            and ctx.plugin in ("", self.runtime.owners[one])
            and self._wants(one, ctx)
        ]

    def start_listeners(self, ctx: Context, listeners: list[Listener]) -> list[asyncio.Task[bool]]:
        return [
            tracked(
                self.runtime.running,
                self._listener(replace(ctx, plugin=self.runtime.owners[listener]), listener),
            )
            for listener in listeners
        ]

    async def run_hooks(self, moment: Moment) -> None:
        hooks = [hook for hook in self.plugins.hooks if hook.moment == moment]
        for hook in hooks if moment == "start" else reversed(hooks):
            async with self.runtime.guard(hook.handler.__name__), asyncio.timeout(HOOK_SECONDS):
                await hook.handler(self.runtime.bot)

    async def _command(self, ctx: Context, command: Command, arguments: str) -> bool:
        # An old request may be read many times, and only the one that is obeyed is answered.
        replayed = ctx.message is not None and ctx.message.replayed
        # One person's requests take effect in order, however long each takes.
        turn = self._turns.setdefault(ctx.author.id, asyncio.Lock()) if command.late else nullcontext()
        async with self.runtime.guard(command.full_name, None if replayed else ctx.tell) as outcome:
            async with turn:
                if self.runtime.store.connection.up:  # Another process may have changed who is ignored.
                    with suppress(StoreUnavailableError):
                        await ctx.room.refresh()
                if not await self._admits(ctx, command):
                    return True
                began, run = monotonic(), partial(self._run, ctx, command, arguments)
                answer = await (_once_store_is_there(ctx, run) if command.privacy else run())
            await ctx.answer_with(answer)
            metrics.REPLY_SECONDS.observe(monotonic() - began)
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
        if self.runtime.has_used_up(ctx.author, "refusals"):
            return False
        if await self.runtime.adapter.is_moderator(ctx.channel, ctx.author):
            return True
        self.runtime.may_answer(ctx.author, "refusals")
        return False

    async def _is_heard(self, ctx: Context, command: Command) -> bool:
        """Apply the ignore list and the rate limit, from which moderators at their work are exempt."""
        if (command.urgent or ctx.author.id not in ctx.room.ignored) and self.runtime.may_answer(ctx.author):
            return True
        if command.urgent:
            ctx.muted = not self.runtime.may_answer(ctx.author, allowance="urgent")
        elif isinstance(ctx.event, Invoked):  # The platform would show silence as a failure.
            await ctx.reply(NOT_TAKEN, private=True)
        elif ctx.author.id not in ctx.room.ignored and self.runtime.may_warn(ctx.author):
            await _ask_to_wait(ctx)
        return command.urgent

    async def _run(self, ctx: Context, command: Command, arguments: str) -> object:
        if not self.runtime.store.connection.up:
            await ctx.room.refresh()  # It raises, or finds that the store is back.
        if command.erases:
            await self.runtime.questions.take(ctx.channel, ctx.author)
        try:
            if not isinstance(ctx.event, Invoked):
                ctx.event = await calls.as_typed(ctx, command, arguments)
            return await calls.call(ctx, command, ctx.event)
        except UsageError as mistake:
            usage = " or ".join(f"{ctx.prefix}{member.usage}" for member in command.family())
            raise BacktalkError(f"{mistake} Usage: {usage}") from None

    async def _listener(self, ctx: Context, listener: Listener) -> bool:
        async def run() -> None:
            await ctx.room.refresh()
            if ctx.author.id not in ctx.room.ignored:
                async with ctx.deadline.after(TIMEOUT):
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
        async with self.runtime.guard(listener.handler.__name__, ctx.tell if is_awaited else None) as outcome:
            await (retry(run) if erasing else run())
        return not outcome.failed

    def _wants(self, listener: Listener, ctx: Context) -> bool:
        try:
            return listener.when is None or listener.when(ctx)
        except Exception as fault:
            report(fault, f"The condition of {listener.handler.__name__!r}")
            self.runtime.on_fault(fault)
            return False


async def _ask_to_wait(ctx: Context) -> None:
    """Show that a command was past the rate limit, since silence looks like a crash."""
    try:
        await ctx.react(WAIT)
    except BacktalkError:  # The bot may not react here.
        await ctx.tell(f"{WAIT} That is too fast for me. Try again in a few seconds.")


async def _once_store_is_there(ctx: Context, run: Callable[[], Awaitable[object]]) -> object:
    try:
        return await run()
    except StoreUnavailableError:
        await ctx.tell(STORE_AWAITED)
        return await retry(run)
