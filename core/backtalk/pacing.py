"""Going through many things without keeping other tasks waiting."""

import asyncio
from collections.abc import AsyncIterator, Iterable
from time import monotonic
from typing import TypeVar

TURN_SECONDS = 0.005

Item = TypeVar("Item")


async def paced(items: Iterable[Item]) -> AsyncIterator[Item]:
    """The items, with a pause whenever the work on them has held the event loop for a turn."""
    began = monotonic()
    for item in items:
        yield item
        if monotonic() - began > TURN_SECONDS:
            await asyncio.sleep(0)
            began = monotonic()
