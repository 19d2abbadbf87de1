"""Staying within Discord's global rate limit, which discord.py heeds only once it has been broken."""

import asyncio
from collections import deque
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from time import monotonic

import aiohttp

MOST_A_SECOND = 45
"""The limit is 50, and the network can bunch requests up."""
MOST_IN_BACKGROUND = 25
"""Background requests wait while the last second had this many of any kind. The rest is kept for answers."""

_in_background = ContextVar("in_background", default=False)


@contextmanager
def background() -> Iterator[None]:
    """Mark requests that nobody is waiting for. Tasks inherit the mark, so start none inside."""
    token = _in_background.set(True)
    try:
        yield
    finally:
        _in_background.reset(token)


def tracer(share: float) -> aiohttp.TraceConfig:
    """A hook that holds each request until its turn. `share` is this process's part of the bot."""
    sent: deque[float] = deque(maxlen=MOST_A_SECOND)

    async def wait_for_turn(_: object, __: object, request: aiohttp.TraceRequestStartParams) -> None:
        if {"interactions", "webhooks"}.intersection(request.url.parts):  # These do not count.
            return
        allowance = share * (MOST_IN_BACKGROUND if _in_background.get() else MOST_A_SECOND)
        most, window = max(int(allowance), 1), max(1 / allowance, 1)
        while len(sent) >= most and (pause := sent[-most] + window - monotonic()) > 0:
            await asyncio.sleep(pause)
        sent.append(monotonic())

    config = aiohttp.TraceConfig()
    config.on_request_start.append(wait_for_turn)
    return config
