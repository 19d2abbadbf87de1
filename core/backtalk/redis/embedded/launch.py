"""Starts the server and its watchdog, and explains a server that would not start."""

import os
import subprocess
import sys
import threading
from io import FileIO
from pathlib import Path

from backtalk.errors import StoreUnavailableError
from backtalk.redis.embedded import watchdog
from backtalk.redis.embedded.folder import Folder

SETTINGS = {
    "port": "0",
    "unixsocket": watchdog.SOCKET,
    "unixsocketperm": "600",
    "appendonly": "yes",
    "appenddirname": "data",  # Servers before Redis 7.0 refuse this one.
    "appendfsync": "everysec",
    "auto-aof-rewrite-percentage": "200",  # Fewer rewrites compete with an import.
    "aof-use-rdb-preamble": "no",  # So that the files move between Redis and Valkey.
    "save": "",
    "maxmemory-policy": "noeviction",
    "loglevel": "warning",
    # Both of these would record commands, and so messages.
    "slowlog-log-slower-than": "-1",
    "crash-log-enabled": "no",
}


def start_server(binary: Path, folder: Folder, lock: FileIO, *, mending: bool) -> subprocess.Popen[bytes]:
    """The server inherits the lock, so the folder is taken for exactly as long as it lives.

    A server that is `mending` cuts a half-written command off the end of any file, for good.
    """
    folder.remove_unfinished_rewrites()
    settings = SETTINGS | {"aof-load-truncated": "yes" if mending else "no"}
    options = [word for name, value in settings.items() for word in (f"--{name}", value)]
    lock.truncate(0)
    lock.seek(0)
    with folder.log.open("wb") as log:
        os.fchmod(log.fileno(), 0o600)
        server = _spawn([str(binary), *options], folder, [lock.fileno()], log.fileno())
    lock.write(b"%d" % server.pid)
    return server


def ensure_watchdog(folder: Folder) -> None:
    with folder.open_lock("watchdog") as lock:
        if watchdog.try_lock(lock.fileno()):
            with folder.open_lock("users") as users, folder.open_lock("server") as server:
                locks = [lock.fileno(), users.fileno(), server.fileno()]
                _spawn([sys.executable, "-I", "-S", watchdog.__file__, *map(str, locks)], folder, locks)


def _spawn(
    command: list[str], folder: Folder, locks: list[int], output: int = subprocess.DEVNULL
) -> subprocess.Popen[bytes]:
    """Start a process that can outlive this one, away from its terminal, its Ctrl-C and its pipes."""
    process = subprocess.Popen(
        command,
        cwd=folder.path,
        env=os.environ | {"LC_ALL": "C"},  # Valkey exits if the user's locale is not installed.
        stdin=subprocess.DEVNULL,
        stdout=output,
        stderr=output,
        pass_fds=locks,
        start_new_session=True,
        umask=0o077,
    )
    threading.Thread(target=process.wait, daemon=True).start()  # Leaves no zombie.
    return process


def explain_exit(binary: Path, folder: Folder, status: int) -> StoreUnavailableError:
    log = folder.read_log()
    if "Bad directive" in log:
        return StoreUnavailableError(
            f"{binary} is too old for the embedded store, which needs Valkey, or Redis 7.0 or later."
        )
    if damage := folder.data.damage_in(log, binary):
        return damage
    last_words = log.rpartition("\n")[2].split(" # ", 1)[-1].rstrip(".")
    cause = f"it was ended by signal {-status}" if status < 0 else last_words or f"exit status {status}"
    return StoreUnavailableError(f"The embedded store in {folder.path} did not start: {cause}.")
