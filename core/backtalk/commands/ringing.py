"""Running the timers that are due."""

import asyncio
from collections.abc import Mapping
from datetime import timedelta
from functools import partial

from backtalk.commands import timers
from backtalk.commands.bot import Bot, tracked
from backtalk.commands.context import Context
from backtalk.commands.timers import Alarm, Due, Timer, TimerJob
from backtalk.faults import contained
from backtalk.grammar.command import TIMEOUT
from backtalk.retrying import retry
from backtalk.room import Room

RESENDS = 6
# In seconds.
CLAIM = 60
"""If a process dies with a timer in hand, another may run it after this long."""
PAUSED = 60 * 60
"""How often a timer is tried whose plugin is not loaded, or whose channel is lost."""


async def ring_if_ours(bot: Bot, declared: Mapping[tuple[str, str], Timer], job: TimerJob) -> None:
    adapter, jobs = bot.adapter, bot.store.jobs
    if job.platform != adapter.platform or not adapter.connected:
        return
    book = await bot.store.directory.by_id(job.room)
    if book is None:
        await jobs.finish(job)
    elif adapter.serves(book.channel) and await jobs.claim(job, CLAIM):
        tracked(bot.running, _ring(bot, declared, job, await bot.room(book.channel)))


async def _ring(bot: Bot, declared: Mapping[tuple[str, str], Timer], job: TimerJob, room: Room) -> None:
    jobs, now = bot.store.jobs, bot.store.clock.time()
    with contained("A timer"):
        alarm = await _current(room, job)
        if alarm is None:
            await jobs.finish(job)
            return
        timer = declared.get((alarm.plugin, alarm.timer))
        if timer is None or room.lost is not None or alarm.due.timestamp() > now:
            await jobs.postpone(job, alarm.due.timestamp() if alarm.due.timestamp() > now else now + PAUSED)
            return
        event = Due(channel=room.channel.model_copy(update={"thread": alarm.thread}), author=alarm.person)
        muted = alarm.person.id in room.ignored
        ctx = Context(bot, room, event, plugin=alarm.plugin, muted=muted, counted=True)
        async with bot.guard(timer.name):
            async with asyncio.timeout(TIMEOUT):
                answer = await timer.handler(ctx, *[alarm.data] * timer.takes_data)
            await ctx.answer_with(answer)
        await retry(partial(_move_on, ctx, job, alarm))


async def _move_on(ctx: Context, job: TimerJob, alarm: Alarm) -> None:
    if await _current(ctx.room, job) != alarm:  # It was cancelled or started afresh meanwhile.
        return
    if ctx.undelivered and alarm.failures < RESENDS:
        later = ctx.now + timedelta(minutes=2**alarm.failures)
        await timers.save(ctx, job.alarm, alarm.model_copy(update={"failures": alarm.failures + 1}), later)
    elif alarm.every:
        turns = (ctx.now - alarm.due) // alarm.every + 1  # Turns that were missed are not made up for.
        next_turn = {"due": alarm.due + turns * alarm.every, "failures": 0}
        await timers.save(ctx, job.alarm, alarm.model_copy(update=next_turn))
    else:
        await timers.discard(ctx, job.alarm)


async def _current(room: Room, job: TimerJob) -> Alarm | None:
    stored = await timers.alarms(room).get(job.alarm)
    return Alarm.model_validate(stored) if stored else None
