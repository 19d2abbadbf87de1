"""What a channel's speaker remembers between replies. It holds no text, so erasures need not reach it."""

from collections import deque
from collections.abc import Sequence

REMEMBERED = 32


class Memory:
    def __init__(self) -> None:
        self._replies: deque[int] = deque(maxlen=REMEMBERED)

    def note(self, words: Sequence[bytes]) -> None:
        self._replies.append(hash(tuple(words)))

    def repeats(self, words: Sequence[bytes]) -> bool:
        return hash(tuple(words)) in self._replies
