"""One connection that carries many callers' commands at once, and gives each its own reply.

redis-py's client takes a connection from a pool for each command, which costs a busy bot ten times as much.
"""

import asyncio
from collections import deque
from collections.abc import Awaitable, Callable, Sequence
from typing import Any

import hiredis
from redis import exceptions
from redis.asyncio import Connection

Command = Sequence[str | bytes | int | float]

DEMOTED = (exceptions.ReadOnlyError, exceptions.MasterDownError)
"""What a server says once a failover has made it a replica. Its address may lead to the new primary."""


def no_answer(seconds: float) -> exceptions.TimeoutError:
    return exceptions.TimeoutError(f"no answer in {seconds} seconds")


class Pipeline:
    """It ends when its connection fails or is closed, and that failure is the reply to all who still wait."""

    def __init__(self, connection: Connection, patience: float) -> None:
        self.has_ended = False
        self._connection = connection
        self._patience = patience
        self._loop = asyncio.get_running_loop()
        self._unsent: list[bytes] = []
        self._has_unsent = asyncio.Event()
        self._unanswered: deque[asyncio.Future[Any]] = deque()
        self._waiting_since = self._loop.time()
        self._tasks = [self._loop.create_task(self._run(work)) for work in (self._send, self._watch)]

    def ask(self, command: Command) -> asyncio.Future[Any]:
        """Send a command, with whatever else is asked at this moment. An error is returned, not raised."""
        words: Any = (*str(command[0]).split(), *command[1:])  # A name may be two words, as CONFIG GET is.
        # redis-py would first convert each argument in Python, which takes several times as long.
        self._unsent.append(hiredis.pack_command(words))
        self._has_unsent.set()
        if not self._unanswered:
            self._waiting_since = self._loop.time()
        self._unanswered.append(reply := self._loop.create_future())
        return reply

    async def close(self) -> None:
        self._end(exceptions.ConnectionError("closed"))
        await asyncio.wait(self._tasks)

    async def _send(self) -> None:
        await self._connection.connect()  # type: ignore[no-untyped-call]
        self._tasks.append(self._loop.create_task(self._run(self._receive)))
        while await self._has_unsent.wait():
            self._has_unsent.clear()
            unsent, self._unsent = self._unsent, []
            await self._connection.send_packed_command(b"".join(unsent), check_health=False)

    async def _receive(self) -> None:
        while True:
            try:
                self._answer(await self._connection.read_response())
            except DEMOTED:
                raise
            except exceptions.ResponseError as refusal:
                self._answer(refusal)

    async def _watch(self) -> None:
        """Give up on a silent server. One timer serves all commands, which costs less than one for each."""
        while (waited := self._loop.time() - self._waiting_since if self._unanswered else 0) < self._patience:
            await asyncio.sleep(self._patience - waited)
        raise no_answer(self._patience)

    async def _run(self, work: Callable[[], Awaitable[None]]) -> None:
        try:
            await work()
        except Exception as failure:
            self._end(failure)
        finally:
            await self._connection.disconnect(nowait=True)

    def _answer(self, reply: object) -> None:
        self._waiting_since = self._loop.time()
        if not (oldest := self._unanswered.popleft()).cancelled():
            oldest.set_result(reply)

    def _end(self, failure: Exception) -> None:
        self.has_ended = True
        for task in self._tasks:
            task.cancel()
        while self._unanswered:
            self._answer(failure)
