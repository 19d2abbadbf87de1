"""A handler's timeout, which stands still while the handler's words wait for a slow platform."""

import asyncio
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager

MOST_PAUSED_SECONDS = 120
"""In all, so that a handler that posts in an endless loop is stopped too."""


class Deadline:
    def __init__(self) -> None:
        self._timeout: asyncio.Timeout | None = None
        self._latest = 0.0
        self._is_paused = False

    @asynccontextmanager
    async def after(self, seconds: float | None) -> AsyncIterator[None]:
        async with asyncio.timeout(seconds) as self._timeout:
            self._latest = (self._timeout.when() or 0) + MOST_PAUSED_SECONDS
            try:
                yield
            finally:
                self._timeout = None

    @contextmanager
    def paused(self) -> Iterator[None]:
        timeout, now = self._timeout, asyncio.get_running_loop().time
        if timeout is None or (due := timeout.when()) is None or timeout.expired() or self._is_paused:
            yield
            return
        self._is_paused, began = True, now()
        timeout.reschedule(self._latest)
        try:
            yield
        finally:
            self._is_paused = False
            if self._timeout is timeout and not timeout.expired():
                timeout.reschedule(min(due + now() - began, self._latest))
