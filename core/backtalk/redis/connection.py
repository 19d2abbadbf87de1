"""The connection to Redis, embedded or not. Its failures leave here as plain sentences."""

import asyncio
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress
from typing import Any
from urllib.parse import quote

from redis import exceptions

from backtalk.config import Config
from backtalk.errors import BacktalkError, StoreFullError, StoreUnavailableError
from backtalk.redis.links import ClusterLink, ServerLink
from backtalk.redis.pipelining import DEMOTED, Command
from backtalk.redis.scripts import Script, packed

Argument = str | bytes | int | float

OUTAGES = (
    OSError,
    exceptions.ConnectionError,
    exceptions.TimeoutError,
    exceptions.ClusterError,
    exceptions.TryAgainError,
    exceptions.RedisClusterException,
)
FORCE = Script("return redis.call(ARGV[2], KEYS[1], unpack(ARGV, 3))", flags="allow-oom")
PROBE = Script("return 1", flags="allow-oom")
"""It writes nothing, but a server that would refuse a write refuses it too."""
DISK_FULL = re.compile("No space left|quota exceeded|File too large")
NOT_ALLOWED = re.compile("unknown command|ACL failure in script|The user executing the script")
SAVE_CHECK_SECONDS = 0.002
SYNC_SECONDS = 1.05


class NotAllowedError(BacktalkError):
    """The server's ACL, or its provider, keeps a command from Backtalk."""


class Connection:
    def __init__(self, config: Config) -> None:
        self.up = True
        self.full = False
        """Whether the server was out of memory when last asked to learn."""
        self.embedded = None
        self._is_closed = False
        self._link: ServerLink | ClusterLink
        if config.redis_url is None:
            from backtalk.redis.embedded import EmbeddedServer  # It is not to be had on Windows.

            self.embedded = EmbeddedServer(config.data_dir.expanduser())
            self.name = f"the embedded store in {config.data_dir}"
            self._link = ServerLink(f"unix://{quote(str(self.embedded.socket))}")
            return
        url = config.redis_url.get_secret_value().strip()
        try:
            self._link = ClusterLink(url) if config.redis_cluster else ServerLink(url)
        except (ValueError, TypeError, exceptions.RedisClusterException):
            raise BacktalkError("BACKTALK_REDIS_URL should look like redis://HOST:6379/0.") from None
        self.name = f"the store at {self._link.address}"

    async def open(self) -> None:
        self._is_closed = False
        if self.embedded:
            await self.embedded.attach()

    async def close(self) -> None:
        self._is_closed = True
        await self._link.close()
        if self.embedded:
            await self.embedded.detach()

    def servers(self, *, replicas: bool = True) -> list[dict[str, Any]]:
        """The options that send a `call` to each server in turn."""
        return self._link.servers(replicas=replicas)

    async def call(self, *command: Argument, **options: Any) -> Any:
        """Send one command. After a broken connection it may be sent twice, so it must be safe to repeat."""
        return await self._guarded(lambda: self._link.call(command, **options))

    async def ping(self) -> None:
        """Raise `StoreUnavailableError` unless every primary answers."""
        await self.call("SCAN", 0, "COUNT", 1)

    async def call_all(self, commands: Sequence[Command]) -> list[Any]:
        """Send commands in one round trip, not atomically. They too must be safe to repeat."""
        return list(await self._guarded(lambda: self._link.call_all(commands)))

    async def run(self, script: Script, keys: Sequence[str], request: object, *more: Argument) -> Any:
        arguments = (len(keys), *keys, packed(request), *more)
        try:
            return await self.call("EVALSHA", script.digest, *arguments)
        except exceptions.NoScriptError:
            return await self.call("EVAL", script.source, *arguments)

    async def force(self, command: str, key: str, *arguments: Argument) -> Any:
        """Make a small write that forgetting depends on, even if the server is out of memory."""
        return await self.run(FORCE, [key], None, command, *arguments)

    async def check_writable(self) -> None:
        """Raise `StoreUnavailableError` unless every primary would take a write. It may well answer reads."""
        for server in self.servers(replicas=False):
            await self.call("EVAL", PROBE.source, 0, packed(None), **server)

    async def saved(self) -> None:
        """Wait until every write so far is in the store's files. Call it before saying that one is done.

        A server answers a write before it saves it, so the one that fills the disk seems to succeed.
        """
        with suppress(NotAllowedError):
            for server in self.servers(replicas=False):
                await self._flushed(server)
        await self.check_writable()

    async def synced(self) -> None:
        """Wait until every write so far would outlast a power cut. Call it before promising that to anyone.

        It takes a second or two on a server of the operator's own, unless it has `appendfsync always`.
        """
        await self.saved()
        if self.embedded:
            await self.embedded.sync()
        else:
            await asyncio.gather(*map(self._await_sync, self.servers(replicas=False)))

    def not_allowed(self, what: str) -> NotAllowedError:
        return NotAllowedError(
            f"{self._subject} does not allow {what}: its user needs `~backtalk:* +@all -@dangerous`."
        )

    async def _flushed(self, server: dict[str, Any]) -> None:
        first = info = await self.call("INFO", "persistence", **server)
        while info.get("aof_buffer_length") and info["aof_last_write_status"] == "ok":
            # Other writers may keep the buffer from ever being empty. A rewrite shrinks the file.
            if not 0 <= info["aof_current_size"] - first["aof_current_size"] < first["aof_buffer_length"]:
                return
            await asyncio.sleep(SAVE_CHECK_SECONDS)
            info = await self.call("INFO", "persistence", **server)

    async def _await_sync(self, server: dict[str, Any]) -> None:
        """A server begins to sync within a second of its last sync, unless that one is still under way."""
        with suppress(NotAllowedError):
            if list((await self.call("CONFIG GET", "appendfsync", **server)).values()) != ["everysec"]:
                return
        if await self._syncs_ended(server):
            await asyncio.sleep(SYNC_SECONDS)
            await self.call("PING", **server)  # Even if it was held up, it has now had its turn to begin.
            await self._syncs_ended(server)

    async def _syncs_ended(self, server: dict[str, Any]) -> bool:
        """Wait until no sync is under way, if the server will say. False if it has no file to sync."""
        with suppress(NotAllowedError):
            while (info := await self.call("INFO", "persistence", **server)).get("aof_pending_bio_fsync"):
                await asyncio.sleep(SAVE_CHECK_SECONDS)
            return bool(info.get("aof_enabled"))
        return True

    async def _guarded(self, send: Callable[[], Awaitable[Any]]) -> Any:
        try:
            try:
                answer = await send()
            except (
                exceptions.ConnectionError,
                *DEMOTED,
            ):  # It may have restarted or moved, or need restarting.
                await self._revive()
                answer = await send()
        except exceptions.AuthenticationError:
            raise self._outage("refused the user name or password in BACKTALK_REDIS_URL") from None
        except DEMOTED:
            raise self._outage("is a replica, so it takes no writes") from None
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
            raise self._explained(refusal) from None
        self.up = True
        return answer

    def _explained(self, refusal: exceptions.ResponseError) -> Exception:
        words = str(refusal)
        if words.startswith("MISCONF"):
            cause = "is full" if DISK_FULL.search(words) else "is full or cannot be written"
            return self._outage(f"cannot save anything, because its disk {cause}")
        if words.startswith(("BUSY", "NOREPLICAS")):
            return self._outage(f"is not taking commands ({words.split()[0]})")
        if isinstance(refusal, exceptions.NoPermissionError) or NOT_ALLOWED.search(words):
            named = re.search(r"'([\w|]+)' command|unknown command '(\w+)'", words)
            return self.not_allowed((named[1] or named[2]).upper() if named else "a command or key")
        return refusal

    @property
    def _subject(self) -> str:
        return self.name[0].upper() + self.name[1:]

    async def _revive(self) -> None:
        if self._is_closed:
            raise exceptions.ConnectionError("closed")
        try:
            await self.open()
        except BacktalkError as failure:
            raise exceptions.ConnectionError(failure) from None

    def _outage(self, problem: str) -> StoreUnavailableError:
        self.up = False
        return StoreUnavailableError(f"{self._subject} {problem}.")
