"""Waiting on a condition from a coroutine. `servers.wait_for` does it from plain code."""

import asyncio
from inspect import isawaitable
from time import monotonic


async def until(condition):
    """The first true result of a function, which may be async."""
    async with asyncio.timeout(60):
        while True:
            began, result = monotonic(), condition()
            if result := await result if isawaitable(result) else result:
                return result
            await asyncio.sleep(0.005 + monotonic() - began)  # A costly look must not starve what it awaits.
