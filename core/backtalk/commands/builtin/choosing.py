"""What people have picked goes when they are forgotten."""

from backtalk.commands import choices
from backtalk.commands.context import Context
from backtalk.commands.declaration import listen
from backtalk.events import Forgotten


@listen
async def drop_picks(ctx: Context, forgotten: Forgotten) -> None:
    await choices.forget(ctx.room, forgotten.user.id)
