"""Running the timers that are due."""

from collections.abc import Mapping
from datetime import timedelta
from functools import partial

from backtalk.commands.context import Context
from backtalk.commands.runtime import Runtime
from backtalk.commands.tasks import tracked
from backtalk.commands.timers import Due, Timer
from backtalk.faults import contained
from backtalk.grammar.command import TIMEOUT
from backtalk.privacy.alarms import Alarm, TimerJob
from backtalk.privacy.removal import UNNEEDED
from backtalk.retrying import retry
from backtalk.room import Room

RESENDS = 6
# In seconds.
CLAIM = 60
"""If a process dies with a timer in hand, another may run it after this long."""
PAUSED = 60 * 60
"""How often a timer is tried whose plugin is not loaded, or whose channel is lost."""


async def ring_if_ours(runtime: Runtime, declared: Mapping[tuple[str, str], Timer], job: TimerJob) -> None:
    adapter, jobs = runtime.adapter, runtime.store.jobs
    if job.platform != adapter.platform or not adapter.connected:
        return
    entry = await runtime.store.directory.by_id(job.room)
    if entry is None:
        await jobs.finish(job)
    elif adapter.serves(entry.channel) and await jobs.claim(job, CLAIM):
        tracked(runtime.running, _ring(runtime, declared, job, await runtime.store.room(entry.channel)))


async def _ring(
    runtime: Runtime, declared: Mapping[tuple[str, str], Timer], job: TimerJob, room: Room
) -> None:
    jobs, now = runtime.store.jobs, runtime.store.clock.time()
    with contained("A timer"):
        alarm = await room.alarms.get(job.alarm)
        if alarm is None:
            await jobs.finish(job)
            return
        timer = declared.get((alarm.plugin, alarm.timer))
        if timer is None or room.lost is not None or alarm.due.timestamp() > now:
            await jobs.postpone(job, alarm.due.timestamp() if alarm.due.timestamp() > now else now + PAUSED)
            return
        event = Due(channel=room.channel.model_copy(update={"thread": alarm.thread}), author=alarm.person)
        muted = alarm.person.id in room.ignored or room.blocked.found_in(alarm.text)
        ctx = Context(runtime, room, event, plugin=alarm.plugin, muted=muted, counted=True)
        async with runtime.guard(timer.name):
            async with ctx.deadline.after(TIMEOUT):
                answer = await timer.handler(ctx, *[alarm.data] * timer.takes_data)
            await ctx.answer_with(answer)
        await retry(partial(_move_on, ctx, job, alarm))


async def _move_on(ctx: Context, job: TimerJob, alarm: Alarm) -> None:
    alarms = ctx.room.alarms
    if await alarms.get(job.alarm) != alarm:  # It was cancelled or started afresh meanwhile.
        return
    if ctx.undelivered and alarm.failures < RESENDS:
        later = ctx.now + timedelta(minutes=2**alarm.failures)
        await alarms.save(job.alarm, alarm.model_copy(update={"failures": alarm.failures + 1}), later)
    elif alarm.every:
        turns = (ctx.now - alarm.due) // alarm.every + 1  # Turns that were missed are not made up for.
        next_turn = {"due": alarm.due + turns * alarm.every, "failures": 0}
        await alarms.save(job.alarm, alarm.model_copy(update=next_turn))
    else:
        await alarms.discard(job.alarm, UNNEEDED)
