"""The two ways to send commands: to one server, and to a cluster. Both raise redis-py's own errors."""

import asyncio
from collections.abc import AsyncIterator, Sequence
from contextlib import asynccontextmanager
from typing import Any

from redis.asyncio import Redis, RedisCluster
from redis.asyncio.cluster import ClusterNode
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from backtalk.errors import BacktalkError
from backtalk.redis.addresses import server_urls, shown
from backtalk.redis.wire import Command, Wire, no_answer

PATIENCE = 10
CLUSTER_CONNECTIONS = 16
# redis-py's own timeout costs a task for each command, and on Python 3.11 it loses cancellations.
OPTIONS: dict[str, Any] = {
    "protocol": 2,
    "socket_connect_timeout": 3,
    "socket_timeout": None,
    "retry": Retry(NoBackoff(), 1),
}


class ServerLink:
    """One connection for all callers. The server does one thing at a time, and a pool costs far more."""

    def __init__(self, url: str) -> None:
        if len(server_urls(url)) > 1:
            raise BacktalkError("BACKTALK_REDIS_URL lists several servers: set BACKTALK_REDIS_CLUSTER=true.")
        self.address = shown([url])
        self._client = Redis.from_url(url, **OPTIONS)
        self._client.connection_pool.make_connection()  # type: ignore[no-untyped-call] # It checks the options.
        self._wire: Wire | None = None

    def servers(self, *, replicas: bool) -> list[dict[str, Any]]:
        return [{}]

    def call(self, command: Command) -> asyncio.Future[Any]:
        return self._open_wire().ask(command)

    async def call_all(self, commands: Sequence[Command]) -> list[Any]:
        answers = [self._open_wire().ask(command, more=True) for command in commands]
        try:
            return [await answer for answer in answers]  # It costs far less than `gather`.
        except BaseException:
            for answer in answers:
                answer.cancel()  # Or each failure that nobody has looked at is logged.
            raise

    async def close(self) -> None:
        if self._wire:
            await self._wire.close()

    def _open_wire(self) -> Wire:
        if self._wire is None or self._wire.has_ended:
            self._wire = Wire(self._client, PATIENCE)
        return self._wire


class ClusterLink:
    """Connections to a cluster's nodes, which it learns of from any one that the URL lists."""

    def __init__(self, url: str) -> None:
        urls = server_urls(url)
        self.address = shown(urls)
        seeds = [ClusterNode(node.get("host", ""), node.get("port", 6379)) for node in map(parse_url, urls)]
        self._client: Any = RedisCluster.from_url(urls[0], startup_nodes=seeds, **OPTIONS)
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
        raise no_answer(PATIENCE) from None
