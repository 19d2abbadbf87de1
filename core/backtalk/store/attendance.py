"""Which platform's bot runs in this process. Some chores can be left only to that bot."""

from collections.abc import Callable
from math import inf

SETTLING_SECONDS = 10 * 60
"""Long enough for a bot that has just connected to answer its invitations and look over its channels."""


class Attendance:
    def __init__(self) -> None:
        self.platform = ""
        self._is_connected: Callable[[], bool] = lambda: False
        self._connected_since = inf

    def serve(self, platform: str, is_connected: Callable[[], bool]) -> None:
        self.platform, self._is_connected = platform, is_connected

    def check_connection(self, now: float) -> None:
        self._connected_since = min(self._connected_since, now) if self._is_connected() else inf

    def is_caught_up(self, platform: str, now: float) -> bool:
        """Whether this process would have heard by now if the bot was back in a channel."""
        return platform == self.platform and now - self._connected_since >= SETTLING_SECONDS
