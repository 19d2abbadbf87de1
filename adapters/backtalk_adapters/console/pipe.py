"""Plain lines in, plain answers out."""

import asyncio
from collections.abc import AsyncIterator, Iterator, Sequence
from contextlib import suppress
from threading import Semaphore, Thread

from backtalk import Command
from backtalk_adapters.console.styles import Plain

STANDARD_INPUT = 0
LONGEST_LINE = 100_000
"""Far too long to be learned or obeyed, so the rest of such a line need not be kept."""


class Pipe:
    read_ahead = 1_000
    renderer = Plain()

    def __init__(self) -> None:
        self._incoming: asyncio.Queue[str | None] = asyncio.Queue()
        self._space = Semaphore(self.read_ahead)
        self._failure: OSError | None = None

    async def lines(self, commands: Sequence[Command]) -> AsyncIterator[str]:
        # A thread can read files as well as pipes, and a daemon does not keep a stopped bot alive.
        Thread(target=self._read, args=[asyncio.get_running_loop()], daemon=True).start()
        while (line := await self._incoming.get()) is not None and not self._failure:
            self._space.release()
            yield line

    def show(self, text: str, generated: bool) -> None:
        try:
            print(text, flush=True)
        except OSError as failure:
            self._failure = failure
            self._incoming.put_nowait(None)

    def close(self) -> None:
        if self._failure:
            raise self._failure

    def _read(self, loop: asyncio.AbstractEventLoop) -> None:
        with suppress(RuntimeError):  # The loop has closed.
            try:
                for line in _input_lines():
                    self._space.acquire()
                    loop.call_soon_threadsafe(self._incoming.put_nowait, line)
            except OSError as failure:
                self._failure = failure
            loop.call_soon_threadsafe(self._incoming.put_nowait, None)


def _input_lines() -> Iterator[str]:
    with open(STANDARD_INPUT, encoding="utf-8-sig", errors="replace", closefd=False) as text:
        while line := text.readline(LONGEST_LINE):
            rest = line
            while len(rest) == LONGEST_LINE and not rest.endswith("\n"):
                rest = text.readline(LONGEST_LINE)
            yield line.removesuffix("\n")
