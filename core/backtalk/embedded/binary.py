"""Finds a server program."""

import shutil
from pathlib import Path

from backtalk.errors import BacktalkError


def find_server() -> Path:
    if found := shutil.which("valkey-server") or shutil.which("redis-server"):
        return Path(found)
    raise BacktalkError("Install valkey-server or redis-server.")
