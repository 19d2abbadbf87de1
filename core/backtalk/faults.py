"""Logging faults without people's text."""

import logging
import traceback
from collections.abc import Iterator
from contextlib import contextmanager

from backtalk import metrics
from backtalk.errors import BacktalkError

log = logging.getLogger(__name__)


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
