"""One connection to a server, from its opening to its end, that carries many callers' commands at once.

redis-py opens it, and hiredis reads it. redis-py's own reading would double what a command costs Python.
"""

import asyncio
from collections import deque
from collections.abc import Sequence
from typing import Any

import hiredis
from redis import exceptions
from redis.asyncio import Redis
from redis.asyncio.connection import DefaultParser

Command = Sequence[str | bytes | int | float]

AT_ONCE = 32
"""So many commands leave without waiting for more, so that the server works while Python does."""
DEMOTED = (exceptions.ReadOnlyError, exceptions.MasterDownError)
"""What a server says once a failover has made it a replica. Its address may lead to the new primary."""
FATAL = (exceptions.ConnectionError, *DEMOTED)
NOT_YET = object()


def no_answer(seconds: float) -> exceptions.TimeoutError:
    return exceptions.TimeoutError(f"no answer in {seconds} seconds")


class Wire(asyncio.Protocol):
    def __init__(self, client: Redis, patience: float) -> None:
        self.has_ended = False
        self._client = client
        self._callbacks = dict(client.response_callbacks)
        self._patience = patience
        self._loop = loop = asyncio.get_running_loop()
        self._reader = hiredis.Reader(
            exceptions.InvalidResponse, DefaultParser.parse_error, notEnoughData=NOT_YET
        )
        self._writer: asyncio.StreamWriter | None = None
        self._unsent: list[bytes] = []
        self._unanswered: deque[tuple[str, asyncio.Future[Any]]] = deque()
        """Each command's name, and its answer."""
        self._waiting_since = loop.time()
        self._alarm = loop.call_later(patience, self._check_patience)
        self._opening = loop.create_task(self._open())

    def ask(self, command: Command, *, more: bool = False) -> asyncio.Future[Any]:
        """While the server is busy, or `more` follow, whatever is asked at one moment travels together."""
        words: Any = command
        name, answer = words[0], self._loop.create_future()
        self._unsent.append(
            hiredis.pack_command((*name.split(), *words[1:]) if " " in name else tuple(words))
        )
        if is_idle := not self._unanswered:
            self._waiting_since = self._loop.time()
        self._unanswered.append((name, answer))
        if (is_idle and not more) or len(self._unsent) >= AT_ONCE:
            self._send()
        elif len(self._unsent) == 1:
            self._loop.call_soon(self._send)
        return answer

    async def close(self) -> None:
        self._end(exceptions.ConnectionError("closed"))
        await asyncio.wait([self._opening])

    def data_received(self, data: bytes) -> None:
        self._waiting_since = self._loop.time()
        self._reader.feed(data)
        try:
            while not self.has_ended and (reply := self._reader.gets()) is not NOT_YET:
                self._settle(reply)
        except Exception as failure:
            self._end(failure)

    def connection_lost(self, error: Exception | None) -> None:
        self._end(exceptions.ConnectionError(error or "Connection closed by server"))

    async def _open(self) -> None:
        connection = self._client.connection_pool.make_connection()  # type: ignore[no-untyped-call]
        try:
            await connection.connect()
            # redis-py has no public way to hand over a connection that it has opened and signed in.
            self._writer, connection._writer = connection._writer, None
            self._writer.transport.set_protocol(self)
            self._send()
        except Exception as failure:
            self._end(failure)
        finally:
            await connection.disconnect(nowait=True)

    def _send(self) -> None:
        if self._unsent and self._writer and not self._writer.is_closing():
            unsent, self._unsent = self._unsent, []
            self._writer.write(b"".join(unsent))

    def _settle(self, reply: Any) -> None:
        if (is_refusal := isinstance(reply, Exception)) and isinstance(reply, FATAL):
            raise reply
        name, answer = self._unanswered[0]
        if answer.done():  # Its caller was cancelled.
            pass
        elif is_refusal:
            answer.set_exception(reply)
        else:
            answer.set_result(self._callbacks[name](reply) if name in self._callbacks else reply)
        self._unanswered.popleft()

    def _check_patience(self) -> None:
        """One timer serves all commands. A timeout for each would add a fifth to its cost."""
        waited = self._loop.time() - self._waiting_since if self._unanswered else 0
        if waited >= self._patience:
            self._end(no_answer(self._patience))
        else:
            self._alarm = self._loop.call_later(self._patience - waited, self._check_patience)

    def _end(self, failure: Exception) -> None:
        self.has_ended = True
        self._alarm.cancel()
        self._opening.cancel()
        if self._writer:
            self._writer.transport.abort()
        while self._unanswered:
            if not (answer := self._unanswered.popleft()[1]).done():
                answer.set_exception(failure)
