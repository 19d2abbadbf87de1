"""Shares one server among the processes that use a data folder.

Three file locks decide everything, and the kernel frees a lock however its holder ends:

- `users`: each attached process shares it. Whoever can take it alone stops the server, and
  meanwhile nobody can attach. That is the last process to detach, or the watchdog if that one died.
- `server`: the server holds it, so there are never two.
- `watchdog`: the watchdog holds it, so a dead one is noticed and replaced.
"""

import asyncio
import fcntl
from io import FileIO
from pathlib import Path

from backtalk.errors import StoreUnavailableError
from backtalk.redis.embedded.binary import find_server
from backtalk.redis.embedded.folder import Folder
from backtalk.redis.embedded.launch import ensure_watchdog, explain_exit, start_server
from backtalk.redis.embedded.watchdog import stop_server, try_lock

PATIENCE = 60.0
"""Seconds to wait for a silent server. One that says it is loading may take as long as it needs."""

POLL = 0.001

# Valkey keeps large commands in memory for inspection. Redis would refuse to start with these
# settings, so they are sent with the PING, where its refusal does no harm.
GREETING = b"CONFIG SET commandlog-request-larger-than -1 commandlog-reply-larger-than -1\r\nPING\r\n"


class EmbeddedServer:
    def __init__(self, data_dir: Path) -> None:
        self._folder = Folder(data_dir)
        self.socket = self._folder.socket
        self._membership: FileIO | None = None
        self._changing = asyncio.Lock()

    async def attach(self) -> None:
        """Start the server or join the running one. Call it again after a connection is lost."""
        async with self._changing:
            try:
                await self._attach()
            except StoreUnavailableError:
                self._replace_membership(None)
                raise

    async def detach(self) -> None:
        """Let go of the server. If no other process uses it, return once it has stopped."""
        async with self._changing:
            membership, self._membership = self._membership, None
            if membership:
                await asyncio.to_thread(self._leave, membership)

    async def sync(self) -> None:
        """Put all that the server has written on the disk now. Left to itself, it may take a second."""
        try:
            await asyncio.to_thread(self._folder.data.sync)
        except OSError as failure:
            raise StoreUnavailableError(f"The embedded store cannot save: {failure.strerror}.") from None

    async def _attach(self) -> None:
        try:
            await self._join()
            while not await self._is_ready():
                await self._start_unless_running()
        except TimeoutError:
            raise StoreUnavailableError(
                f"The embedded store in {self._folder.path} does not answer."
            ) from None
        except OSError as error:
            raise StoreUnavailableError(
                f"The embedded store cannot use {error.filename or self._folder.path}: {error.strerror}."
            ) from None

    async def _join(self) -> None:
        self._expect_progress()
        self._folder.prepare()
        membership = self._folder.open_lock("users")  # Afresh, in case the folder was replaced.
        try:
            while not try_lock(membership.fileno(), fcntl.LOCK_SH):
                await self._pause()
        except BaseException:
            membership.close()
            raise
        self._replace_membership(membership)
        self._folder.link()
        ensure_watchdog(self._folder)

    def _replace_membership(self, membership: FileIO | None) -> None:
        if self._membership:
            self._membership.close()
        self._membership = membership

    def _leave(self, membership: FileIO) -> None:
        with membership:
            # If the folder was moved or deleted, only the watchdog inside it can still reach our server.
            if try_lock(membership.fileno()) and self._folder.still_has(membership):
                with self._folder.open_lock("server") as lock:
                    stop_server(lock.fileno(), str(self.socket))
                    self._folder.remove_unfinished_rewrites()
                    self._folder.data.record_checksum()
                self._folder.unlink()

    async def _start_unless_running(self) -> None:
        binary = await asyncio.to_thread(find_server)
        with self._folder.open_lock("server") as lock:
            if not try_lock(lock.fileno()):
                await self._pause()
                return
            await asyncio.to_thread(self._folder.data.check)
            status = await self._start(binary, lock, mending=False)
            if status is not None and self._folder.data.lost_only_the_last_write(self._folder.read_log()):
                status = await self._start(binary, lock, mending=True)
            if status is not None:
                raise explain_exit(binary, self._folder, status)

    async def _start(self, binary: Path, lock: FileIO, *, mending: bool) -> int | None:
        """Wait until a new server is ready, or else return its exit status."""
        self._expect_progress()
        server = start_server(binary, self._folder, lock, mending=mending)
        while not await self._is_ready():
            if server.returncode is not None:
                return server.returncode
            await self._pause()
        return None

    async def _is_ready(self) -> bool:
        try:
            async with asyncio.timeout(PATIENCE):
                reply = await self._ping()
        except (FileNotFoundError, ConnectionError):
            return False
        if reply.startswith(b"-LOADING"):
            self._expect_progress()
            return False
        return bool(reply)  # A server with a full disk answers with an error, and can still be read.

    async def _ping(self) -> bytes:
        reader, writer = await asyncio.open_unix_connection(str(self.socket))
        try:
            writer.write(GREETING)
            await reader.readline()
            return await reader.readline()
        finally:
            writer.close()

    def _expect_progress(self) -> None:
        self._deadline = asyncio.get_running_loop().time() + PATIENCE

    async def _pause(self) -> None:
        if asyncio.get_running_loop().time() > self._deadline:
            raise TimeoutError
        await asyncio.sleep(POLL)
