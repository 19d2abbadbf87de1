"""Learning a channel's history in the background. Its place is stored, so it survives a restart."""

from collections import Counter
from contextlib import suppress
from functools import partial
from secrets import token_hex
from time import monotonic
from typing import Annotated

from pydantic import BaseModel, Field

from backtalk import BacktalkError, Channel, Context, Joined, Page, Reply, command, listen
from backtalk.faults import persistently
from backtalk.store.learning import LimitReachedError
from backtalk_bots.markov.wording import counted

PROGRESS_SECONDS = 5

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

    def report(self, state: str) -> Reply:
        reasons = ", ".join(f"{count:,} {reason}" for reason, count in self.skipped.most_common())
        text = f"Backfill {state}: read {counted(self.read, 'message')}, learned {self.learned:,}."
        return Reply(channel=self.channel, text=f"{text} Skipped: {reasons}." if reasons else text)


@command(moderator=True, private=True, bare="start")
async def backfill(ctx: Context, count: Annotated[int, Field(ge=1, le=10_000_000)] = 10_000) -> None:
    """Learn this channel's history: its latest 10,000 messages, or COUNT."""
    if not ctx.room.learning:
        raise BacktalkError(f"Say {ctx.prefix}learn on first, so that everyone here is told what I store.")
    if await _stored_job(ctx):
        await resume_backfill.handler(ctx, ctx.event)
        raise BacktalkError(f"A backfill is already under way here. {ctx.prefix}backfill stop ends it.")
    ctx.adapter.history(ctx.channel)  # It refuses at once on a platform that has none.
    job = Job(channel=ctx.channel, wanted=count, wiped=max(ctx.room.wiped, 0))
    job.progress_id = await ctx.reply(job.report("under way").text, private=False)
    await _save(ctx, job)
    _start(ctx, job)


@backfill.subcommand()
async def stop(ctx: Context) -> str:
    """Stop the backfill, and keep what it has learned."""
    if not await _stored_job(ctx):
        return "No backfill is under way here."
    await ctx.data.delete("backfill")
    return "Stopping the backfill."


@listen
async def resume_backfill(ctx: Context, joined: Joined) -> None:
    job = await _stored_job(ctx)
    if job and job.id not in _running:
        _start(ctx, job)


def _start(ctx: Context, job: Job) -> None:
    async def run() -> None:
        try:
            outcome = await _read_history(ctx, job)
        except BacktalkError as problem:
            outcome = f"stopped ({str(problem).rstrip('.')})"
        finally:
            _running.discard(job.id)
        if await persistently(partial(_is_current, ctx, job)):
            await ctx.data.delete("backfill")
        await _show(ctx, job, outcome)

    _running.add(job.id)
    ctx.spawn(run())


async def _read_history(ctx: Context, job: Job) -> str:
    shown = monotonic()
    async for page in ctx.adapter.history(job.channel, job.cursor):
        if not await persistently(partial(_learn_page, ctx, job, page)):
            return "stopped"
        if job.read >= job.wanted:
            break
        if monotonic() - shown >= PROGRESS_SECONDS:
            await _show(ctx, job, "under way")
            shown = monotonic()
    return "finished"


async def _learn_page(ctx: Context, job: Job, page: Page) -> bool:
    """Learn a page and move on, unless the job was stopped or the channel wiped or switched off."""
    await ctx.room.refresh()
    if not ctx.room.learning or ctx.room.wiped > job.wiped or not await _is_current(ctx, job):
        return False
    newest_first = sorted(page.messages, key=lambda message: message.time or ctx.time, reverse=True)
    messages = newest_first[: job.wanted - job.read]
    try:
        report = await ctx.room.learn(messages, archive=True, names=ctx.adapter.names(job.channel))
    except LimitReachedError as full:
        job.learned += full.report.learned
        raise
    job.learned += report.learned
    job.skipped += report.skipped + Counter(page.skipped)
    job.read += len(messages) + sum(page.skipped.values())
    job.cursor = page.cursor
    if await _is_current(ctx, job):
        await _save(ctx, job)
    return True


async def _show(ctx: Context, job: Job, state: str) -> None:
    with suppress(BacktalkError):  # Someone may have deleted the progress message.
        await ctx.adapter.edit(job.progress_id, job.report(state))


async def _stored_job(ctx: Context) -> Job | None:
    stored = await ctx.data.get("backfill")
    return Job.model_validate(stored) if stored else None


async def _is_current(ctx: Context, job: Job) -> bool:
    stored = await _stored_job(ctx)
    return stored is not None and stored.id == job.id


async def _save(ctx: Context, job: Job) -> None:
    await ctx.data.set("backfill", job.model_dump(mode="json"))
