"""A script that stops the server once no process uses it, however they ended.

It runs in the store's folder, and starts quickly because it imports only the standard library.
"""

import contextlib
import fcntl
import os
import signal
import socket
import sys
import time

SOCKET = "socket"


def try_lock(lock: int, kind: int = fcntl.LOCK_EX) -> bool:
    try:
        fcntl.flock(lock, kind | fcntl.LOCK_NB)
    except BlockingIOError:
        return False
    return True


def stop_server(server_lock: int, address: str) -> None:
    """Return once the server has saved its data and let go of its lock."""
    while not try_lock(server_lock):
        if _ask_to_stop(address) or _signal_to_stop(server_lock):
            fcntl.flock(server_lock, fcntl.LOCK_EX)
        else:
            time.sleep(0.01)


def _ask_to_stop(address: str) -> bool:
    """Quicker than a signal, which the server notices only ten times a second."""
    try:
        with socket.socket(socket.AF_UNIX) as connection:
            connection.connect(address)
            connection.sendall(b"SHUTDOWN NOSAVE FORCE\r\n")  # NOSAVE skips only the snapshot.
            return not connection.recv(1)
    except OSError:
        return False


def _signal_to_stop(server_lock: int) -> bool:
    """For a server that is not listening yet, or whose folder was deleted. Its lock holds its id."""
    with contextlib.suppress(ValueError, OSError):
        os.killpg(int(os.pread(server_lock, 32, 0)), signal.SIGTERM)
        return True
    return False


def watch(watchdog_lock: int, users_lock: int, server_lock: int) -> None:
    fcntl.flock(users_lock, fcntl.LOCK_EX)
    stop_server(server_lock, SOCKET)
    # Whoever is waiting to attach must find both of these free.
    os.close(server_lock)
    os.close(watchdog_lock)


if __name__ == "__main__":
    watch(*map(int, sys.argv[1:]))
