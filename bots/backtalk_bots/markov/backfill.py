"""Learning a channel's history in the background. Its place is stored, so it survives a restart."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from secrets import token_hex
from time import monotonic
from typing import Annotated

from pydantic import BaseModel, Field

from backtalk import (
    BacktalkError,
    Channel,
    Context,
    Joined,
    LimitReachedError,
    Page,
    Reply,
    command,
    counted,
    listen,
    retry,
)
from backtalk_bots.markov.wording import ways_out

PROGRESS_SECONDS = 5
CURRENT = "backfill"
"""The note that holds the id of the channel's job. Progress is noted apart, so saving it undoes no stop."""

_running: set[str] = set()


class Job(BaseModel):
    id: str = Field(default_factory=partial(token_hex, 8))
    channel: Channel
    wanted: int
    wiped: float
    """When the channel had last been wiped. Another wipe ends the job."""
    progress_id: str = ""
    cursor: str = ""
    read: int = 0
    learned: int = 0
    skipped: Counter[str] = Counter()

    def report(self, state: str, prefix: str) -> str:
        lines = [f"Backfill {state}: read {counted(self.read, 'message')}, learned {self.learned:,}."]
        if reasons := [f"{reason} ({count:,})" for reason, count in self.skipped.most_common()]:
            lines.append(f"Skipped: {', '.join(reasons)}.")
        return "\n".join([*lines, ways_out(prefix)])


@command(moderator=True, private=True, bare="start")
async def backfill(ctx: Context, count: Annotated[int, Field(ge=1, le=10_000_000)] = 10_000) -> None:
    """Learn this channel's history: its latest 10,000 messages, or COUNT."""
    if not ctx.room.learning:
        raise BacktalkError(f"Say {ctx.prefix}learn on first, so that everyone here is told what I store.")
    if job := await _current_job(ctx):
        _carry_on(ctx, job)
        raise BacktalkError(f"A backfill is already under way here. {ctx.prefix}backfill stop ends it.")
    ctx.adapter.history(ctx.channel)  # It refuses at once on a platform that has none.
    job = Job(channel=ctx.channel, wanted=count, wiped=max(ctx.room.wiped, 0))
    job.progress_id = await ctx.reply(job.report("under way", ctx.prefix), private=False)
    await _save(ctx, job)
    await ctx.data.set(CURRENT, job.id)
    _carry_on(ctx, job)


@backfill.subcommand()
async def stop(ctx: Context) -> str:
    """Stop the backfill, and keep what it has learned."""
    job = await _current_job(ctx)
    if job is None:
        return "No backfill is under way here."
    await _discard(ctx, job)
    return "Stopped the backfill. I keep what it has learned."


@listen
async def resume_backfill(ctx: Context, joined: Joined) -> None:
    if job := await _current_job(ctx):
        _carry_on(ctx, job)


def _carry_on(ctx: Context, job: Job) -> None:
    ctx.spawn(_Reader(ctx, job).run())


@dataclass
class _Reader:
    ctx: Context
    job: Job

    async def run(self) -> None:
        if self.job.id in _running:
            return
        _running.add(self.job.id)
        try:
            outcome = await self._read()
        except BacktalkError as problem:
            outcome = f"stopped ({str(problem).rstrip('.')})"
        finally:
            _running.remove(self.job.id)
        await retry(partial(_discard, self.ctx, self.job))
        await self._show(outcome)

    async def _read(self) -> str:
        ctx, job, shown = self.ctx, self.job, monotonic()
        async for page in ctx.adapter.history(job.channel, job.cursor):
            if not await retry(partial(self._learn, page)):
                return "stopped"
            await retry(partial(_save, ctx, job))
            if job.read >= job.wanted:
                break
            if monotonic() - shown >= PROGRESS_SECONDS:
                await self._show("under way")
                shown = monotonic()
        return "finished"

    async def _learn(self, page: Page) -> bool:
        """Learn a page and move past it, unless the job was stopped or the channel wiped or switched off."""
        ctx, job, room = self.ctx, self.job, self.ctx.room
        await room.refresh()
        if await ctx.data.get(CURRENT) != job.id or not room.learning or room.wiped > job.wiped:
            return False
        newest_first = sorted(page.messages, key=lambda message: message.time or ctx.time, reverse=True)
        messages = newest_first[: max(job.wanted - job.read, 0)]
        try:
            report = await room.learn(messages, archive=True, names=ctx.adapter.names(job.channel))
        except LimitReachedError as full:
            job.read += len(messages)
            job.learned += full.report.learned
            raise
        job.read += len(messages) + sum(page.skipped.values())
        job.learned += report.learned
        job.skipped += report.skipped + Counter(page.skipped)
        job.cursor = page.cursor
        return True

    async def _show(self, state: str) -> None:
        progress = Reply(channel=self.job.channel, text=self.job.report(state, self.ctx.prefix))
        with suppress(BacktalkError):  # Someone may have deleted the progress message.
            await self.ctx.adapter.edit(self.job.progress_id, progress)


async def _current_job(ctx: Context) -> Job | None:
    job_id = await ctx.data.get(CURRENT)
    stored = job_id and await ctx.data.get(job_id)
    job = Job.model_validate(stored) if stored else None
    return (
        job if job and job.channel.key == ctx.channel.key else None
    )  # A room that moves leaves its history.


async def _save(ctx: Context, job: Job) -> None:
    await ctx.data.set(job.id, job.model_dump(mode="json"))


async def _discard(ctx: Context, job: Job) -> None:
    if await ctx.data.get(CURRENT) == job.id:
        await ctx.data.delete(CURRENT)
    await ctx.data.delete(job.id)
