"""The store that needs no set-up: a real Valkey or Redis that Backtalk starts, shares and stops."""

from backtalk.embedded.binary import find_server

__all__ = ["find_server"]
