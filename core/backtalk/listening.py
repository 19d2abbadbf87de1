"""Serving an aiohttp application, for the metrics and the dashboard."""

import logging
from collections.abc import AsyncIterator, Callable
from contextlib import asynccontextmanager

from aiohttp import web

from backtalk.errors import BacktalkError


@asynccontextmanager
async def listening(
    app: web.Application, host: str, port: int, why_not: Callable[[Exception], str]
) -> AsyncIterator[int]:
    """Listen, and give the port that was bound."""
    # aiohttp quotes a malformed request in its log, with whatever token and words it held.
    silent = logging.Logger(__name__, logging.CRITICAL)
    runner = web.AppRunner(app, access_log=None, logger=silent, shutdown_timeout=1)
    await runner.setup()
    try:
        try:
            await web.TCPSite(runner, host, port).start()
        except (OSError, UnicodeError) as failure:
            raise BacktalkError(why_not(failure)) from None
        yield runner.addresses[0][1]
    finally:
        await runner.cleanup()
