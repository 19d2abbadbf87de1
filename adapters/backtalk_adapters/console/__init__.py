"""The terminal as a chat platform."""

from backtalk_adapters.console.adapter import ConsoleAdapter, standard_console

__all__ = ["ConsoleAdapter", "standard_console"]
