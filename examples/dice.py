"""Dice for every platform. Try it: BACKTALK_PLUGINS=examples.dice backtalk chat"""

from random import randint
from typing import Annotated

from pydantic import Field

from backtalk import Context, Forgotten, command, listen


@command
async def roll(ctx: Context, sides: Annotated[int, Field(ge=2, le=1000)] = 6) -> str:
    """Roll a die."""
    result = randint(1, sides)
    await ctx.data.set(ctx.author.id, result)
    return f"You rolled {result}."


@roll.subcommand()
async def last(ctx: Context) -> str:
    """Show your latest roll here."""
    result = await ctx.data.get(ctx.author.id)
    return f"Your last roll was {result}." if result else "You have not rolled yet."


@listen
async def erase_roll(ctx: Context, forgotten: Forgotten) -> None:
    await ctx.data.delete(forgotten.user.id)
