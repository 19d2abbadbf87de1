"""The store that needs no set-up: a real Valkey or Redis that Backtalk starts, shares and stops."""

import sys

from backtalk.errors import BacktalkError

if sys.platform == "win32":
    raise BacktalkError("The embedded store does not run on Windows: use WSL, or set BACKTALK_REDIS_URL.")

from backtalk.redis.embedded.binary import find_server
from backtalk.redis.embedded.server import EmbeddedServer

__all__ = ["EmbeddedServer", "find_server"]
