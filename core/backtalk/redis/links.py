"""The two ways to send commands: to one server, and to a cluster. Both raise redis-py's own errors."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from hiredis import pack_command
from redis import exceptions
from redis.asyncio import Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

Command = Sequence[str | bytes | int | float]
Call = tuple[str, bytes, asyncio.Future[Any]]
"""A command's name, the command as it is sent, and its answer."""

PATIENCE = 10
AT_ONCE = 64
"""Few enough commands that Python deals with one lot of answers while the server works on the next."""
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
        self._unsent: list[Call] = []
        self._carrier: asyncio.Task[None] | None = None

    def servers(self, *, replicas: bool) -> list[dict[str, Any]]:
        return [{}]

    def call(self, command: Command) -> asyncio.Future[Any]:
        name, answer = str(command[0]), asyncio.get_running_loop().create_future()
        words: Any = (*name.split(), *command[1:])
        self._unsent.append((name, pack_command(words), answer))
        self._carrier = self._carrier or asyncio.create_task(self._carry())
        return answer

    async def call_all(self, commands: Sequence[Command]) -> list[Any]:
        return await asyncio.gather(*map(self.call, commands))

    async def close(self) -> None:
        if carrier := self._carrier:
            carrier.cancel()
            await asyncio.wait([carrier])
        await self._connection.disconnect()

    async def _carry(self) -> None:
        sent: list[Call] = []
        failure: BaseException = exceptions.ConnectionError("closed")
        try:
            while self._unsent:
                sent, self._unsent = self._unsent[:AT_ONCE], self._unsent[AT_ONCE:]
                async with _in_time():
                    await self._exchange(sent)
        except Exception as error:
            failure = error
            await self._connection.disconnect(nowait=True)
        finally:
            stranded, self._unsent, self._carrier = sent + self._unsent, [], None
            for _, _, answer in stranded:
                if not answer.done():
                    answer.set_exception(failure)

    async def _exchange(self, calls: list[Call]) -> None:
        await self._connection.send_packed_command(b"".join([packed for _, packed, _ in calls]), False)
        demoted = False
        for name, _, answer in calls:
            try:
                settle, outcome = answer.set_result, await self._client.parse_response(self._connection, name)
            except exceptions.ResponseError as refusal:
                settle, outcome = answer.set_exception, refusal
                demoted = demoted or isinstance(refusal, DEMOTED)
            if not answer.done():  # Its caller may have been cancelled.
                settle(outcome)
        if demoted:  # The address may lead to the new primary by now.
            await self._connection.disconnect(nowait=True)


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
        raise exceptions.TimeoutError(f"no answer in {PATIENCE} seconds") from None
