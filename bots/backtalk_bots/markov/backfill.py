"""Learning channels' history in the background. Its place is stored, so it survives a restart."""

from collections import Counter
from contextlib import suppress
from dataclasses import dataclass, field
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
    Room,
    Scope,
    command,
    counted,
    listen,
    retry,
    ways_out,
)

PROGRESS_SECONDS = 5
CURRENT = "backfill"
"""The note that holds the id of the channel's job. Progress is noted apart, so saving it undoes no stop."""
QUEUED = "queued"
"""The same for a server's job that has yet to finish the channel, so that it can be stopped there."""

_running: set[str] = set()


class Job(BaseModel):
    id: str = Field(default_factory=partial(token_hex, 8))
    channel: Channel
    """Where it was asked for, and shows its progress."""
    wanted: int
    """Of each channel."""
    wiped: float
    """When any of its channels had last been wiped. Another wipe ends that one's reading."""
    queue: list[Channel] | None = None
    """For a whole server, the channels that are left, beginning with the one being read."""
    unfinished: int = 0
    """How many of a server's channels could not be read to the end."""
    progress_id: str = ""
    cursor: str = ""
    read: int = 0
    read_elsewhere: int = 0
    """The part of `read` that is from earlier channels."""
    learned: int = 0
    skipped: Counter[str] = Counter()

    @property
    def left(self) -> int:
        """How many more messages are wanted of the channel being read."""
        return max(self.wanted - (self.read - self.read_elsewhere), 0)

    def report(self, state: str, prefix: str) -> str:
        lines = [f"Backfill {state}: read {counted(self.read, 'message')}, learned {self.learned:,}."]
        if reasons := [f"{reason} ({count:,})" for reason, count in self.skipped.most_common()]:
            lines.append(f"Skipped: {', '.join(reasons)}.")
        if self.queue:
            lines.append(f"{counted(len(self.queue), 'channel')} left.")
        if self.unfinished:
            lines.append(
                f"I could not finish {counted(self.unfinished, 'channel')}: try {prefix}backfill there."
            )
        return "\n".join([*lines, ways_out(prefix)])


@command(moderator=True, private=True, erases=False, bare="start")
async def backfill(
    ctx: Context, count: Annotated[int, Field(ge=1, le=10_000_000)] = 10_000, scope: Scope = None
) -> None:
    """Learn this channel's history: its latest 10,000 messages, or COUNT.

    With server, I read each learning channel in turn.
    """
    rooms = await ctx.bot.rooms_of_server(ctx.channel) if await ctx.is_server_wide(scope) else [ctx.room]
    learning = [room for room in rooms if room.learning and room.lost is None]
    if not learning:
        raise BacktalkError(f"Say {ctx.prefix}learn on first, so that everyone here is told what I store.")
    if job := await _current_job(ctx):
        _carry_on(ctx, job)
        raise BacktalkError(f"A backfill is already under way here. {ctx.prefix}backfill stop ends it.")
    ctx.adapter.history(ctx.channel)  # It refuses at once on a platform that has none.
    wiped = max(0, *(room.wiped for room in learning))
    queue = [room.channel for room in learning] if scope else None
    job = Job(channel=ctx.channel, wanted=count, wiped=wiped, queue=queue)
    job.progress_id = await ctx.reply(job.report("under way", ctx.prefix), private=False)
    await _save(ctx, job)
    for room in learning if scope else ():
        await room.notes(ctx.plugin).set(QUEUED, job.id)
    await ctx.data.set(CURRENT, job.id)
    _carry_on(ctx, job)


@backfill.subcommand(erases=False)
async def stop(ctx: Context) -> str:
    """Stop the backfill, and keep what it has learned."""
    job = await _current_job(ctx)
    if job is None and not await ctx.data.get(QUEUED):
        return "No backfill is under way here."
    await ctx.data.delete(QUEUED)
    if job:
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
    shown: float = field(default_factory=monotonic)

    async def run(self) -> None:
        if self.job.id in _running:
            return
        _running.add(self.job.id)
        try:
            outcome = await (self._read(self.job.channel) if self.job.queue is None else self._read_all())
        except BacktalkError as problem:
            outcome = f"stopped ({str(problem).rstrip('.')})"
        finally:
            _running.remove(self.job.id)
        await retry(partial(_discard, self.ctx, self.job))
        await self._show(outcome)

    async def _read_all(self) -> str:
        ctx, job = self.ctx, self.job
        while job.queue:
            if not await retry(self._is_current):
                return "stopped"
            try:
                job.unfinished += await self._read(job.queue[0]) != "finished"
            except BacktalkError:  # One channel that is full or closed to the bot must not cost the others.
                job.unfinished += 1
            await retry(partial(_dequeue, ctx, job, job.queue[0]))
            job.queue, job.cursor, job.read_elsewhere = job.queue[1:], "", job.read
            await retry(partial(_save, ctx, job))
        return "finished" if await retry(self._is_current) else "stopped"

    async def _read(self, channel: Channel) -> str:
        ctx, job = self.ctx, self.job
        async for page in ctx.adapter.history(channel, job.cursor):
            if not await retry(partial(self._learn, channel, page)):
                return "stopped"
            await retry(partial(_save, ctx, job))
            if not job.left:
                break
            if monotonic() - self.shown >= PROGRESS_SECONDS:
                await self._show("under way")
                self.shown = monotonic()
        return "finished"

    async def _is_current(self) -> bool:
        return bool(await self.ctx.data.get(CURRENT) == self.job.id)

    async def _learn(self, channel: Channel, page: Page) -> bool:
        """Learn a page and move past it, unless the job was stopped or the channel wiped or switched off."""
        ctx, job, room = self.ctx, self.job, await _room(self.ctx, channel)
        is_wanted = job.queue is None or await room.notes(ctx.plugin).get(QUEUED) == job.id
        if not (is_wanted and await self._is_current()) or not room.learning or room.wiped > job.wiped:
            return False
        newest_first = sorted(page.messages, key=lambda message: message.time or ctx.time, reverse=True)
        messages = newest_first[: job.left]
        try:
            report = await room.learn(messages, archive=True, names=ctx.bot.names(room, channel))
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
    # A room that moves leaves its history.
    return job if job and job.channel.key == ctx.channel.key else None


async def _room(ctx: Context, channel: Channel) -> Room:
    """By its key alone, since the description that a job has stored may be out of date."""
    return await ctx.bot.room(Channel(key=channel.key))


async def _dequeue(ctx: Context, job: Job, channel: Channel) -> None:
    notes = (await _room(ctx, channel)).notes(ctx.plugin)
    if await notes.get(QUEUED) == job.id:
        await notes.delete(QUEUED)


async def _save(ctx: Context, job: Job) -> None:
    await ctx.data.set(job.id, job.model_dump(mode="json"))


async def _discard(ctx: Context, job: Job) -> None:
    if await ctx.data.get(CURRENT) == job.id:
        await ctx.data.delete(CURRENT)
    for channel in job.queue or ():
        await _dequeue(ctx, job, channel)
    await ctx.data.delete(job.id)
