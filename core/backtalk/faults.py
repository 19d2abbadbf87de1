"""Living through failures: waiting out the store's absence, and logging faults without people's text."""

import asyncio
import logging
import traceback
from collections.abc import Awaitable, Callable, Iterator
from contextlib import contextmanager
from typing import TypeVar

from backtalk import metrics
from backtalk.errors import BacktalkError, StoreUnavailableError

log = logging.getLogger(__name__)

Result = TypeVar("Result")


def pauses(first: float, longest: float) -> Iterator[float]:
    """The seconds to wait before each new try: they double, up to the longest."""
    pause = first
    while True:
        yield pause
        pause = min(2 * pause, longest)


async def persistently(work: Callable[[], Awaitable[Result]]) -> Result:
    """Repeat work that is safe to repeat, until the store is there for it."""
    waits = pauses(0.1, 1)
    while True:
        try:
            return await work()
        except StoreUnavailableError:
            await asyncio.sleep(next(waits))


@contextmanager
def contained(doing: str) -> Iterator[None]:
    """Log a failure, and carry on."""
    try:
        yield
    except Exception as fault:
        report(fault, doing)


def report(fault: BaseException, doing: str) -> None:
    """Log a fault's type and place. An unforeseen one's message is left out, since it may quote chat."""
    metrics.ERRORS.inc()
    if isinstance(fault, BacktalkError):
        log.warning("%s failed: %s", doing, fault)
        return
    frames = "".join(traceback.format_tb(fault.__traceback__)).rstrip()
    log.error("%s failed with %s:\n%s", doing, type(fault).__name__, frames)
