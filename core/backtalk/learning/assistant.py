"""A second process that sifts the texts of a long import, which is a third of Python's work.

Run as a program, this module is that process. It ends with its input, so it never outlives the import.
"""

import asyncio
import os
import pickle
import sys
from collections.abc import Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import suppress
from subprocess import DEVNULL, PIPE, Popen
from typing import IO

from backtalk.events import Message
from backtalk.learning.sieve import Sieve, Sifted
from backtalk.rules.rules import word_list

WORTH_STARTING = 5_000
"""After so many messages, an import is likely to last longer than the process takes to start."""


class Assistant:
    """Sifts texts in a second process. While that starts, or if it dies, `sift` returns nothing.

    The batch then sifts the texts itself, so the assistant only ever saves time.
    """

    def __init__(self) -> None:
        self._seen = 0
        self._process: Popen[bytes] | None = None
        self._thread = ThreadPoolExecutor(1)
        self._greeting: Future[list[Sifted]] | None = None

    async def sift(self, sieve: Sieve, messages: Sequence[Message]) -> list[Sifted]:
        self._seen += len(messages)
        if self._greeting and self._greeting.done():
            return await asyncio.wrap_future(self._submit(sieve, messages))
        if not self._greeting and self._seen > WORTH_STARTING:
            self._process = _start()
            self._greeting = self._submit(sieve, [])
        return []

    def close(self) -> None:
        if self._process:
            with suppress(OSError), self._process:
                self._process.kill()
                self._thread.shutdown()

    def _submit(self, sieve: Sieve, messages: Sequence[Message]) -> Future[list[Sifted]]:
        texts, addressed = [one.text for one in messages], [one.addressed for one in messages]
        request = (sieve.prefix, sieve.links, sieve.names, sieve.blocked.words, texts, addressed)
        return self._thread.submit(self._ask, request)

    def _ask(self, request: object) -> list[Sifted]:
        if self._process and self._process.stdin and self._process.stdout:
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                _send(request, self._process.stdin)
                return list(pickle.load(self._process.stdout))
        return []


def _start() -> Popen[bytes] | None:
    same_code = os.environ | {"PYTHONPATH": os.pathsep.join(sys.path)}
    try:
        return Popen(
            [sys.executable, "-P", "-m", __name__], stdin=PIPE, stdout=PIPE, stderr=DEVNULL, env=same_code
        )
    except OSError:
        return None


def _send(data: object, pipe: IO[bytes]) -> None:
    pipe.write(pickle.dumps(data))
    pipe.flush()


def _serve() -> None:
    while True:
        prefix, links, names, blocked, texts, addressed = pickle.load(sys.stdin.buffer)
        sieve = Sieve(prefix, links, names, word_list(blocked))
        _send(list(map(sieve.sift, texts, addressed)), sys.stdout.buffer)


if __name__ == "__main__":
    with suppress(EOFError):
        _serve()
