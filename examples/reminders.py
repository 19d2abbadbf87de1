"""Reminders for every platform. Try it: BACKTALK_PLUGINS=examples.reminders backtalk chat"""

from datetime import timedelta

from backtalk import BacktalkError, Context, Rest, Setting, command, format_duration, timer

HORIZON = Setting("horizon", timedelta, timedelta(days=30), "How far ahead a reminder can be.")


@timer
async def ring(ctx: Context, text: str) -> None:
    await ctx.reply(f"Reminder: {text}", notify=True)


@command(direct=True)
async def remind(ctx: Context, span: timedelta, text: Rest) -> str:
    """Remind you of something, such as: {prefix}remind 10m the tea."""
    if span > ctx.room.settings[HORIZON]:
        raise BacktalkError(f"I look only {format_duration(ctx.room.settings[HORIZON])} ahead here.")
    await ring.start(ctx, span, data=text)
    return f"I will remind you in {format_duration(span)}."


@remind.subcommand(direct=True)
async def clear(ctx: Context) -> str:
    """Drop your reminders here."""
    yours = [alarm for alarm in await ring.pending(ctx) if alarm.person.id == ctx.author.id]
    for alarm in yours:
        await ring.cancel(ctx, alarm.key)
    return f"Dropped {len(yours)}."
