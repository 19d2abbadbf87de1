"""A plugin that uses each of the richer abilities once, and says what it hears."""

import asyncio
from base64 import b64decode

from backtalk import (
    Banned,
    Bot,
    Chosen,
    Context,
    File,
    Markdown,
    MemberLeft,
    Message,
    Reacted,
    Rest,
    Unreacted,
    command,
    listen,
    on_start,
)

PIXEL = b64decode(
    "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg=="
)

thoughts: list[asyncio.Event] = []
listed_at_start: list[str] = []


@on_start
async def look_around(bot: Bot) -> None:
    listed_at_start[:] = [channel.key for channel in await bot.channels()]


@command
async def score(ctx: Context, name: Rest) -> Markdown:
    return Markdown("**{}** *wins* with `{}`\n- one\n- two").format(name, "x = 1")


@command
async def literal(ctx: Context) -> str:
    return "**not** `code`"


@command
async def draw(ctx: Context) -> File:
    return File("dot.png", PIXEL)


@command
async def report(ctx: Context) -> None:
    await ctx.reply("Here it is.", files=[File("notes.txt", "café")])


@command(private=True, direct=True)
async def secret(ctx: Context) -> File:
    return File("secret.txt", "hush")


@command
async def offer(ctx: Context) -> None:
    await ctx.data.set("offer", await ctx.reply("Which?", choices=["Tea", "Coffee", "Milk"]))


@command
async def close(ctx: Context) -> None:
    await ctx.edit(await ctx.data.get("offer"), "Too late.", close=True)


@command
async def redraft(ctx: Context) -> None:
    await ctx.edit(await ctx.reply("First."), Markdown("**Second.**"))


@command
async def think(ctx: Context) -> None:
    async def until_told() -> None:
        async with ctx.typing():
            await done.wait()
        await ctx.reply("Done.")

    thoughts.append(done := asyncio.Event())
    ctx.spawn(until_told())


@listen
async def chose(ctx: Context, chosen: Chosen) -> str:
    return f"Chosen: {chosen.choice}"


@listen
async def starred(ctx: Context, reacted: Reacted) -> str | None:
    return "Starred" if reacted.emoji == "⭐" else None


@listen
async def unstarred(ctx: Context, unreacted: Unreacted) -> str | None:
    return "Unstarred" if unreacted.emoji == "⭐" else None


@listen
async def left(ctx: Context, left: MemberLeft) -> str:
    return f"Left: {left.user.name}"


@listen
async def banned(ctx: Context, banned: Banned) -> None:
    await ctx.data.set("banned", banned.user.id)


@listen
async def saw(ctx: Context, message: Message) -> str:
    return "".join(f"Saw {one.name} {one.type} ({message.text})" for one in message.attachments)
