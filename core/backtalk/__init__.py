"""Backtalk: one bot framework for every chat platform, and a Markov chain that forgets exactly."""

from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from backtalk.api import *  # noqa: F403
else:

    def __getattr__(name: str) -> object:
        """The public names load on first use, so that a short command need not import them all."""
        if name == "__all__" or not (name.startswith("_") or find_spec(f"backtalk.{name}")):
            api = import_module("backtalk.api")
            if name == "__all__" or name in api.__all__:
                return getattr(api, name)
        raise AttributeError(f"module 'backtalk' has no attribute {name!r}")

    def __dir__() -> list[str]:
        return import_module("backtalk.api").__all__
