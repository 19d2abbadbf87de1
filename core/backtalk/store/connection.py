"""The link to Redis, embedded or not. Its failures leave here as plain sentences."""

import asyncio
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from hashlib import sha1
from typing import Any
from urllib.parse import quote, urlsplit

from redis import exceptions
from redis.asyncio import Redis, RedisCluster
from redis.asyncio.retry import Retry
from redis.backoff import NoBackoff

from backtalk.config import Config
from backtalk.errors import BacktalkError, StoreFullError, StoreUnavailableError

Argument = str | bytes | int | float

CONNECTIONS = 16
PATIENCE = 10
OUTAGES = (
    OSError,
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ReadOnlyError,
    exceptions.ClusterError,
    exceptions.TryAgainError,
    exceptions.RedisClusterException,
)
SLOW_LOG_PADDING = bytes(128)
"""The slow log keeps an argument's first 128 bytes, so a script's argument begins with nothing."""


class Script:
    def __init__(self, source: str) -> None:
        self.source = source
        self.digest = sha1(source.encode(), usedforsecurity=False).hexdigest()


INSIST = Script(
    "#!lua flags=allow-oom\nreturn redis.call(ARGV[2], KEYS[1], unpack(ARGV, 3))",
)


async def _in_time(send: Callable[[], Awaitable[Any]]) -> Any:
    """redis-py's own timeout costs a task for each command, and on Python 3.11 it loses cancellations."""
    try:
        async with asyncio.timeout(PATIENCE):
            return await send()
    except TimeoutError:
        raise exceptions.TimeoutError(f"no answer in {PATIENCE} seconds") from None


class Connection:
    def __init__(self, config: Config) -> None:
        self.up = True
        self.full = False
        """Whether the server was out of memory when last asked to learn."""
        self.embedded = None
        self._turns = asyncio.Semaphore(CONNECTIONS)
        if config.redis_url is None:
            from backtalk.embedded import EmbeddedServer  # It is not to be had on Windows.

            self.embedded = EmbeddedServer(config.data_dir.expanduser())
            self.name = f"the embedded store in {config.data_dir}"
            url = f"unix://{quote(str(self.embedded.socket))}"
        else:
            url = config.redis_url.get_secret_value().strip()
        try:
            client = RedisCluster if config.redis_cluster and not self.embedded else Redis
            self.redis: Any = client.from_url(
                url, protocol=2, socket_connect_timeout=3, socket_timeout=None, retry=Retry(NoBackoff(), 1)
            )
            if client is Redis:
                self.redis.connection_pool.make_connection()  # It checks the URL's options.
            if not self.embedded:
                parts = urlsplit(url)
                self.name = f"the store at {parts.scheme}://{parts.netloc.rpartition('@')[2]}{parts.path}"
        except (ValueError, TypeError, exceptions.RedisClusterException):
            raise BacktalkError("BACKTALK_REDIS_URL should look like redis://HOST:6379/0.") from None

    async def open(self) -> None:
        if self.embedded:
            await self.embedded.attach()

    async def close(self) -> None:
        await self.redis.aclose()
        if self.embedded:
            await self.embedded.detach()

    def servers(self) -> list[dict[str, Any]]:
        """The options that send a `call` to each server in turn."""
        if isinstance(self.redis, RedisCluster):
            return [{"target_nodes": node} for node in self.redis.get_nodes()]
        return [{}]

    async def call(self, *command: Argument, **options: Any) -> Any:
        """Send one command. After a broken connection it may be sent twice, so it must be safe to repeat."""
        return await self._guarded(lambda: self.redis.execute_command(*command, **options))

    async def call_all(self, commands: Sequence[Sequence[Argument]]) -> list[Any]:
        """Send commands in one round trip, not atomically. They too must be safe to repeat."""

        async def send() -> Any:
            pipeline = self.redis.pipeline(transaction=False)
            for command in commands:
                pipeline.execute_command(*command)
            return await pipeline.execute()

        return list(await self._guarded(send))

    async def run(self, script: Script, keys: Sequence[str], request: bytes, *more: Argument) -> Any:
        arguments = (len(keys), *keys, SLOW_LOG_PADDING + request, *more)
        try:
            return await self.call("EVALSHA", script.digest, *arguments)
        except exceptions.NoScriptError:
            return await self.call("EVAL", script.source, *arguments)

    async def insist(self, command: str, key: str, *arguments: Argument) -> Any:
        """Make a small write that forgetting depends on, even if the server is out of memory."""
        return await self.run(INSIST, [key], b"", command, *arguments)

    async def _guarded(self, send: Callable[[], Awaitable[Any]]) -> Any:
        try:
            async with self._turns:
                answer = await self._reviving(send)
        except exceptions.AuthenticationError:
            raise self._outage("refused the user name or password in BACKTALK_REDIS_URL") from None
        except OUTAGES as failure:
            raise self._outage(f"cannot be reached ({str(failure).rstrip('.')})") from None
        except exceptions.OutOfMemoryError:
            self.full = True
            raise StoreFullError("The store is out of memory, so nothing new can be kept for now.") from None
        except exceptions.MovedError:
            raise BacktalkError(
                "That server is part of a cluster: set BACKTALK_REDIS_CLUSTER=true."
            ) from None
        except exceptions.ResponseError as refusal:
            if str(refusal).startswith(("BUSY", "MISCONF", "NOREPLICAS")):
                raise self._outage(f"is not taking commands ({str(refusal).split()[0]})") from None
            raise
        self.up = True
        return answer

    async def _reviving(self, send: Callable[[], Awaitable[Any]]) -> Any:
        if not self.embedded:
            return await _in_time(send)
        with suppress(exceptions.ConnectionError):
            return await _in_time(send)
        try:
            await self.embedded.attach()
        except BacktalkError as failure:
            raise exceptions.ConnectionError(failure) from None
        return await _in_time(send)

    def _outage(self, problem: str) -> StoreUnavailableError:
        self.up = False
        return StoreUnavailableError(f"{self.name[0].upper()}{self.name[1:]} {problem}.")
