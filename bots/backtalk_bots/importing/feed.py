"""Taking messages from a reader, which may wait on a pipe for ever."""

import asyncio
from collections import Counter
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from dataclasses import dataclass
from threading import Thread
from typing import TypeVar

from backtalk.errors import BacktalkError
from backtalk.events import Message
from backtalk_adapters.archives.archive import Item

T = TypeVar("T")

STRETCH = 200_000
"""Characters between two moves of the progress bar, and the most that a live feed holds back."""


@dataclass
class Feed:
    """A reader's messages. A broken line ends it quietly, so that what came before is still learned."""

    items: Iterator[Item]
    skipped: Counter[str]
    show: Callable[[], None]
    ended: bool = False
    failure: BacktalkError | None = None

    def take(self, live: bool) -> Iterator[Message]:
        """All of a file, or what has arrived of a live feed."""
        characters = 0
        try:
            for item in self.items:
                if type(item) is Message:
                    yield item
                    characters += len(item.text) + 1
                elif item:
                    self.skipped[str(item)] += 1
                if characters >= STRETCH or (live and characters and item is None):
                    if live:
                        return
                    characters = 0
                    self.show()
        except BacktalkError as error:
            self.failure = error
        self.ended = True


async def in_background(work: Callable[[], T]) -> T:
    """Like `asyncio.to_thread`, but Ctrl-C does not have to wait for a silent pipe."""
    outcome: Future[T] = Future()
    outcome.set_running_or_notify_cancel()

    def run() -> None:
        try:
            outcome.set_result(work())
        except Exception as error:
            outcome.set_exception(error)

    Thread(target=run, daemon=True).start()
    return await asyncio.wrap_future(outcome)
