"""`mydata`: all that is stored about someone, sent where only they can see it."""

import asyncio
from collections.abc import AsyncIterator
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZipFile

from backtalk.commands.builtin.rights import how_to_reach
from backtalk.commands.context import Context
from backtalk.commands.declaration import command
from backtalk.errors import BacktalkError, StoreUnavailableError
from backtalk.files import File
from backtalk.text.counting import counted

# In bytes.
LARGEST_UNZIPPED = 2**20
FILE_PART = 12 * 2**20
"""Zipped, so much is within the 10 MB that Discord takes."""
TEXT_PART = 8_000

MOST_PARTS = 8
HEADING = "Here is what I store about you on this platform, in JSON with one entry to a line."


@command(privacy=True, private=True, overridable=True, timeout=None)
async def mydata(ctx: Context) -> str | None:
    """Send you all that I store about you. Ask in a direct message."""
    if not (ctx.is_private or ctx.channel.direct):
        return f"That is for your eyes only, so send me {ctx.prefix}mydata in a direct message."
    if ctx.muted:
        return None
    if not ctx.runtime.may_export(ctx.author):
        return "I have sent you that several times in the last hour. Please ask again later."
    try:
        return await _send_all(ctx)
    except StoreUnavailableError:
        raise
    except BacktalkError as problem:
        return f"{problem} My operator can export it for you. {how_to_reach(ctx)}"


async def _send_all(ctx: Context) -> str | None:
    """Send the data in parts, as files if those can be private and otherwise as text."""
    as_files = ctx.adapter.sends_files and not ctx.adapter.files_are_public
    lines = ctx.runtime.store.personal_data(ctx.channel.platform, ctx.author.id)
    sent = entries = 0
    async for part in _in_parts(lines, FILE_PART if as_files else TEXT_PART):
        if sent == MOST_PARTS:
            raise BacktalkError(f"After those {counted(entries, 'line')}, there is more than I can send.")
        heading = "" if sent else HEADING
        sent, entries = sent + 1, entries + part.count(b"\n")
        if as_files:
            await ctx.reply(heading, files=[await asyncio.to_thread(_as_file, part, sent)])
        else:
            await ctx.reply(f"{heading}\n{part.decode()}".strip())
    return None if sent else "I hold no messages, timers or plugin data under the id that you write from."


async def _in_parts(lines: AsyncIterator[str], size: int) -> AsyncIterator[bytes]:
    """Whole lines, up to a size. A longer line is a part by itself."""
    part = bytearray()
    async for line in lines:
        encoded = line.encode(errors="backslashreplace")
        if part and len(part) + len(encoded) > size:
            yield bytes(part)
            part.clear()
        part += encoded
    if part:
        yield bytes(part)


def _as_file(part: bytes, number: int) -> File:
    name = "mydata" if number == 1 else f"mydata-{number}"
    if len(part) <= LARGEST_UNZIPPED:
        return File(f"{name}.jsonl", part)
    with ZipFile(zipped := BytesIO(), "w", ZIP_DEFLATED) as archive:
        archive.writestr(f"{name}.jsonl", part)
    return File(f"{name}.zip", zipped.getvalue())
