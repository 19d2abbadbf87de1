"""What a channel's speaker remembers between replies. It holds no text, so erasures need not reach it."""

from collections import deque
from collections.abc import Sequence
from itertools import islice
from time import monotonic

from backtalk.chain.chain import Chain
from backtalk.speech.habits import Habits
from backtalk.speech.stock import Stock

REMEMBERED = 32
HABITS_SECONDS = 600
HABITS_DRIFT = 0.05
"""Habits are judged afresh once the chain has grown or shrunk by this share."""


class Memory:
    def __init__(self) -> None:
        self._replies: deque[tuple[int, int]] = deque(maxlen=REMEMBERED)
        self._stock: tuple[Stock, Habits] | None = None
        self._habits: tuple[Habits, str, float] | None = None

    def note(self, words: Sequence[bytes], prompt: Sequence[bytes]) -> None:
        self._replies.appendleft((hash(tuple(words)), hash(tuple(prompt))))

    def repeats(self, words: Sequence[bytes], within: int = REMEMBERED) -> bool:
        return hash(tuple(words)) in dict(islice(self._replies, within))

    def wears_out(self, phrase: Sequence[bytes], prompt: Sequence[bytes]) -> bool:
        """A stock phrase may come again, but not at once and not for the same prompt."""
        return self.repeats(phrase, within=1) or (hash(tuple(phrase)), hash(tuple(prompt))) in self._replies

    async def habits(self, chain: Chain) -> Habits:
        size = await chain.size()
        if self._habits:
            habits, room, expiry = self._habits
            if (
                room == chain.keys.room
                and abs(size - habits.size) <= HABITS_DRIFT * size
                and monotonic() < expiry
            ):
                return habits
        habits = await Habits.of(chain, size)
        self._habits = (habits, chain.keys.room, monotonic() + HABITS_SECONDS)
        return habits

    async def stock(self, chain: Chain, habits: Habits) -> Stock:
        """It lasts as long as the habits do. Only answers need it."""
        if self._stock is None or self._stock[1] is not habits:
            self._stock = (await Stock.of(chain, habits.vocabulary), habits)
        return self._stock[0]
