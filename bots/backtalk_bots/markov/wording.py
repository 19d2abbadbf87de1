"""Phrases that several commands share."""

from backtalk import Context


def how_to_start(ctx: Context) -> str:
    return f"A moderator can say {ctx.prefix}learn on to have me learn from this channel."
