"""The two ways to send commands: to one server, and to a cluster. Both raise redis-py's own errors."""

import asyncio
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import asynccontextmanager
from typing import Any

from redis.asyncio import Redis, RedisCluster
from redis.asyncio.cluster import ClusterNode
from redis.asyncio.connection import parse_url
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from backtalk.errors import BacktalkError
from backtalk.redis.addresses import server_urls, shown
from backtalk.redis.pipelining import Command, Pipeline, no_answer

PATIENCE = 10
CLUSTER_CONNECTIONS = 16
# redis-py's own timeout costs a task for each command, and on Python 3.11 it loses cancellations.
OPTIONS: dict[str, Any] = {
    "protocol": 2,
    "socket_connect_timeout": 3,
    "socket_timeout": None,
    "retry": Retry(NoBackoff(), 1),
    "driver_info": None,  # Looking up redis-py's version, only to tell the server, slows every start.
}


class ServerLink:
    """One connection for all callers. The server does one thing at a time, and a pool costs far more."""

    def __init__(self, url: str) -> None:
        if len(server_urls(url)) > 1:
            raise BacktalkError("BACKTALK_REDIS_URL lists several servers: set BACKTALK_REDIS_CLUSTER=true.")
        self.address = shown([url])
        client: Any = Redis.from_url(url, **OPTIONS)
        self._parsers: dict[object, Callable[[Any], Any]] = dict(client.response_callbacks)
        self._new_connection = client.connection_pool.make_connection
        self._new_connection()  # It checks the options.
        self._pipeline: Pipeline | None = None

    def servers(self, *, replicas: bool) -> list[dict[str, Any]]:
        return [{}]

    async def call(self, command: Command) -> Any:
        return self._parsed(command, await self._ask(command))

    async def call_all(self, commands: Sequence[Command]) -> list[Any]:
        asked = [(command, self._ask(command)) for command in commands]
        return [self._parsed(command, await reply) for command, reply in asked]

    async def close(self) -> None:
        if self._pipeline:
            await self._pipeline.close()

    def _ask(self, command: Command) -> asyncio.Future[Any]:
        if self._pipeline is None or self._pipeline.has_ended:
            self._pipeline = Pipeline(self._new_connection(), PATIENCE)
        return self._pipeline.ask(command)

    def _parsed(self, command: Command, reply: Any) -> Any:
        if isinstance(reply, Exception):
            raise reply
        return parse(reply) if (parse := self._parsers.get(command[0])) else reply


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
