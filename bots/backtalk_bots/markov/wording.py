"""Phrases that several commands share."""

from backtalk import Context, User


def name_of(ctx: Context, user: User) -> str:
    """What to call someone. A name can hold a blocked word too."""
    return ctx.room.blocked.mask(str(user))


def how_to_start(ctx: Context) -> str:
    return f"A moderator can say {ctx.prefix}learn on to have me learn from this channel."


def ways_out(prefix: str) -> str:
    return f"{prefix}forget me erases your messages, and {prefix}optout also stops me learning from you."
