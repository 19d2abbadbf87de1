"""A sliding window over the answers that each person has had."""

from collections.abc import Callable
from time import monotonic


class RateLimit:
    def __init__(self, answers: int = 5, seconds: float = 10, clock: Callable[[], float] = monotonic) -> None:
        self.answers = answers
        self.seconds = seconds
        self._clock = clock
        self._times: dict[str, list[float]] = {}  # In order of last answer, so the idle are at the front.

    def is_reached(self, person: str) -> bool:
        return len(self._recent(person, self._clock())) >= self.answers

    def allows(self, person: str, most: int | None = None) -> bool:
        """Count an answer if there is room for it, among the usual number of answers or the `most` given."""
        now = self._clock()
        while self._times and self._times[idle := next(iter(self._times))][-1] <= now - self.seconds:
            del self._times[idle]
        recent = self._recent(person, now)
        if len(recent) >= (most or self.answers):
            return False
        self._times.pop(person, None)
        self._times[person] = [*recent, now]
        return True

    def _recent(self, person: str, now: float) -> list[float]:
        return [time for time in self._times.get(person, ()) if time > now - self.seconds]
