"""The way of an event: `engine` puts it in a lane, `turns` has it heard, and `recorder` has it stored."""

from backtalk.engine.engine import Engine

__all__ = ["Engine"]
