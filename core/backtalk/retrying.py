"""Trying again, after ever longer pauses."""

import asyncio
from collections.abc import Awaitable, Callable, Iterable, Iterator
from typing import TypeVar

from backtalk.errors import StoreUnavailableError

Result = TypeVar("Result")
Failure = TypeVar("Failure", bound=Exception)


def pauses(first: float, longest: float) -> Iterator[float]:
    """The seconds to wait before each new try: they double, up to the longest."""
    pause = first
    while True:
        yield pause
        pause = min(2 * pause, longest)


async def retry(
    work: Callable[[], Awaitable[Result]],
    on: type[Failure] | type[StoreUnavailableError] = StoreUnavailableError,
    waits: Iterable[float] | None = None,
    adjust: Callable[[Failure, int, float], float] | None = None,
) -> Result:
    """Repeat work that is safe to repeat: by default, until the store is there for it.

    Once the `waits` run out, the failure is raised. `adjust` is given each failure, the number of tries
    and the next pause. It returns the pause to make, or raises to give up.
    """
    for tries, pause in enumerate(pauses(0.1, 1) if waits is None else waits, 1):
        try:
            return await work()
        except on as failure:
            await asyncio.sleep(adjust(failure, tries, pause) if adjust else pause)  # type: ignore[arg-type]
    return await work()
