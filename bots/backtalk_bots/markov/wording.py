"""Phrases that several commands share."""

from backtalk import Context


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def how_to_start(ctx: Context) -> str:
    return f"A moderator can say {ctx.prefix}learn on to have me learn from this channel."


def ways_out(prefix: str) -> str:
    return f"{prefix}forget me erases your messages, and {prefix}optout also stops me learning from you."
