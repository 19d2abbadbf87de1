"""The former names, which `ringing.py` still imports."""

from backtalk.commands.runtime import Runtime as Bot
from backtalk.commands.tasks import tracked

__all__ = ["Bot", "tracked"]
