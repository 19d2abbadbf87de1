"""The time, which a test can move forward."""

from datetime import UTC, datetime
from time import time


class Clock:
    def __init__(self) -> None:
        self._ahead = 0.0

    def time(self) -> float:
        return time() + self._ahead

    def now(self) -> datetime:
        return datetime.fromtimestamp(self.time(), UTC)

    def advance(self, seconds: float) -> None:
        self._ahead += max(seconds, 0)

    def timestamp(self, at: datetime | None) -> float:
        """A time that a platform gave, or else the present."""
        return at.timestamp() if at else self.time()
