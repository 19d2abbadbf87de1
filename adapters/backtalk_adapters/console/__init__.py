"""The terminal as a chat platform."""

from backtalk_adapters.console.adapter import ConsoleAdapter

__all__ = ["ConsoleAdapter"]
