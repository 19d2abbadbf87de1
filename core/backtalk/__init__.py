"""Backtalk: one bot framework for every chat platform, and a Markov chain that forgets exactly."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from backtalk.api import *  # noqa: F403


def __getattr__(name: str) -> Any:
    """The public names load on first use, so that a short command need not import them all."""
    api = import_module("backtalk.api") if name[0].isupper() or name in _FUNCTIONS else None
    if api is None or name not in api.__all__:
        raise AttributeError(f"module 'backtalk' has no attribute {name!r}")
    return getattr(api, name)


_FUNCTIONS = ("command", "listen", "open_chain")
