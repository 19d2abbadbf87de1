"""Finds a server program, and has one fetched if the machine has none."""

import fcntl
import shutil
import subprocess
import sys
from pathlib import Path

from platformdirs import user_cache_path

from backtalk.errors import StoreUnavailableError

ALTERNATIVES = (
    "install one (`apt install redis-server` or `brew install valkey`), set BACKTALK_REDIS_URL,"
    " or use `docker compose`"
)


def find_server() -> Path:
    """The Valkey or Redis on PATH, or else a Valkey in the user's cache."""
    if found := shutil.which("valkey-server") or shutil.which("redis-server"):
        return Path(found).absolute()
    return cached_valkey()


def cached_valkey() -> Path:
    prefix = user_cache_path("backtalk") / "valkey"
    try:
        _fetch_once(prefix)
    except OSError as error:
        raise _not_fetched(f"{prefix}: {error.strerror}") from None
    return prefix / "bin" / "valkey-server"


def _fetch_once(prefix: Path) -> None:
    complete = prefix / "complete"
    prefix.parent.mkdir(parents=True, exist_ok=True)
    with prefix.with_suffix(".lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if complete.exists():
            return
        print(f"Fetching Valkey from conda-forge into {prefix}, once...", file=sys.stderr)
        # In a process of its own, so that a bot does not carry the installer's memory and threads.
        fetch = subprocess.run(
            [sys.executable, "-P", Path(__file__).with_name("fetch.py"), prefix],
            stdin=subprocess.DEVNULL,
            capture_output=True,
            pass_fds=[lock.fileno()],
            text=True,
        )
        if fetch.returncode:
            raise _not_fetched(fetch.stderr.strip().rpartition("\n")[2] or "it was interrupted")
        complete.touch()


def _not_fetched(cause: str) -> StoreUnavailableError:
    return StoreUnavailableError(
        f"There is no Valkey or Redis here, and fetching one failed ({cause}): {ALTERNATIVES}."
    )
