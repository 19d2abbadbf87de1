"""The two ways to send commands: to one server, and to a cluster. Both raise redis-py's own errors."""

import asyncio
from collections import deque
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from math import inf
from time import monotonic
from typing import Any

from hiredis import pack_command
from redis import exceptions
from redis.asyncio import Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

Command = Sequence[str | bytes | int | float]
Call = tuple[str, asyncio.Future[Any]]
"""A command's name and its answer."""

PATIENCE = 10
AT_ONCE = 32
"""Few enough answers that Python deals with one lot while the server works on the next."""
CLUSTER_CONNECTIONS = 16
DEMOTED = (exceptions.ReadOnlyError, exceptions.MasterDownError)
"""What a server says once a failover has made it a replica."""
# redis-py's own timeout costs a task for each command, and on Python 3.11 it loses cancellations.
OPTIONS: dict[str, Any] = {
    "protocol": 2,
    "socket_connect_timeout": 3,
    "socket_timeout": None,
    "retry": Retry(NoBackoff(), 1),
}


class ServerLink:
    """One connection for all callers. Whatever they ask at the same moment travels together.

    The server does one thing at a time anyway, and this costs a third of what a pool does.
    """

    def __init__(self, url: str) -> None:
        self._client = Redis.from_url(url, **OPTIONS)
        self._connection = self._client.connection_pool.make_connection()  # type: ignore[no-untyped-call]
        self._unsent: list[bytes] = []
        self._unanswered: deque[Call] = deque()
        self._carrier: asyncio.Task[None] | None = None
        self._deadline = inf
        self._alarm: asyncio.TimerHandle | None = None

    def servers(self, *, replicas: bool) -> list[dict[str, Any]]:
        return [{}]

    def call(self, command: Command) -> asyncio.Future[Any]:
        name, loop = str(command[0]), asyncio.get_running_loop()
        words: Any = (*name.split(), *command[1:])
        self._unsent.append(pack_command(words))
        self._unanswered.append((name, answer := loop.create_future()))
        self._carrier = self._carrier or loop.create_task(self._carry())
        return answer

    async def call_all(self, commands: Sequence[Command]) -> list[Any]:
        answers = list(map(self.call, commands))
        try:
            return [await answer for answer in answers]  # It costs far less than `gather`.
        except BaseException:
            for answer in answers:
                answer.cancel()  # Or each failure that nobody has looked at is logged.
            raise

    async def close(self) -> None:
        if carrier := self._carrier:
            carrier.cancel()
            await asyncio.wait([carrier])
        if alarm := self._alarm:
            alarm.cancel()
            self._alarm = None
        await self._connection.disconnect()

    async def _carry(self) -> None:
        failure: BaseException = exceptions.ConnectionError("closed")
        try:
            while self._unanswered:
                self._deadline = monotonic() + PATIENCE
                self._alarm = self._alarm or self._next_alarm()
                await self._exchange()
                if self._unanswered:
                    await asyncio.sleep(0)
        except asyncio.CancelledError:
            failure = _no_answer() if monotonic() >= self._deadline else failure
            await self._connection.disconnect(nowait=True)
            raise
        except Exception as error:
            failure = error
            await self._connection.disconnect(nowait=True)
        finally:
            self._deadline = inf
            stranded, self._unsent, self._unanswered, self._carrier = self._unanswered, [], deque(), None
            for _, answer in stranded:
                if not answer.done():
                    answer.set_exception(failure)

    def _next_alarm(self) -> asyncio.TimerHandle:
        """One timer serves many exchanges. A timeout for each would add a fifth to the cost of a command."""
        return asyncio.get_running_loop().call_later(self._deadline - monotonic(), self._check_deadline)

    def _check_deadline(self) -> None:
        self._alarm = None
        if self._carrier and monotonic() >= self._deadline:
            self._carrier.cancel()
        elif self._deadline < inf:
            self._alarm = self._next_alarm()

    async def _exchange(self) -> None:
        """Send all that waits, so that the server is never idle, and take some of its answers."""
        count, unsent, self._unsent = min(len(self._unanswered), AT_ONCE), self._unsent, []
        if unsent:
            await self._connection.send_packed_command(b"".join(unsent), False)
        for _ in range(count):
            name, answer = self._unanswered[0]
            try:
                settle, outcome = answer.set_result, await self._client.parse_response(self._connection, name)
            except DEMOTED:  # The address may lead to the new primary by now, so all must connect afresh.
                raise
            except exceptions.ResponseError as refusal:
                settle, outcome = answer.set_exception, refusal
            self._unanswered.popleft()
            if not answer.done():  # Its caller may have been cancelled.
                settle(outcome)


class ClusterLink:
    def __init__(self, url: str) -> None:
        self._client: Any = RedisCluster.from_url(url, **OPTIONS)
        self._turns = asyncio.Semaphore(CLUSTER_CONNECTIONS)

    def servers(self, *, replicas: bool) -> list[dict[str, Any]]:
        nodes = self._client.get_nodes() if replicas else self._client.get_primaries()
        return [{"target_nodes": node} for node in nodes]

    async def call(self, command: Command, **options: Any) -> Any:
        async with self._turns, _in_time():
            return await self._client.execute_command(*command, **options)

    async def call_all(self, commands: Sequence[Command]) -> list[Any]:
        pipeline = self._client.pipeline(transaction=False)
        for command in commands:
            pipeline.execute_command(*command)
        async with self._turns, _in_time():
            return list(await pipeline.execute())

    async def close(self) -> None:
        await self._client.aclose()


@asynccontextmanager
async def _in_time() -> AsyncIterator[None]:
    try:
        async with asyncio.timeout(PATIENCE):
            yield
    except TimeoutError:
        raise _no_answer() from None


def _no_answer() -> exceptions.TimeoutError:
    return exceptions.TimeoutError(f"no answer in {PATIENCE} seconds")
