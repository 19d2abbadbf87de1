"""Greets newcomers. Try it: BACKTALK_PLUGINS=examples.welcome backtalk chat --as newcomer"""

from backtalk import Context, Markdown, MemberJoined, Setting, listen

GREETING = Setting("greeting", str | None, "Make yourself at home.", "What newcomers are told.")


@listen
async def welcome(ctx: Context, joined: MemberJoined) -> Markdown | None:
    if greeting := ctx.room.settings[GREETING]:
        return Markdown("Welcome, **{}**! {}").format(ctx.name_of(joined.user), greeting)
    return None
