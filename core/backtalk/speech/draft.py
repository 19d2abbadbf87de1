"""A sentence that might be said: one or two pieces of what people wrote."""

from typing import NamedTuple, Self

from backtalk.chain.excerpt import Excerpt, Trail
from backtalk.speech.lines import Line
from backtalk.speech.vocabulary import Words


class Draft(NamedTuple):
    """The words of `head` before `cut`, and then those of `tail` from `resume` on."""

    words: Words
    head: Line
    cut: int
    tail: Line
    resume: int
    soundness: float
    """The chance that the grammar holds."""

    @classmethod
    def whole(cls, line: Line) -> Self:
        return cls(line.words, line, 0, line, 0, 1)

    @property
    def asks(self) -> bool:
        return self.head.asks or self.tail.asks

    @property
    def gaps(self) -> str:
        joint = max(self.cut - 1, 0)
        return self.head.gaps[:joint] + self.tail.gaps[self.resume - self.cut + joint :]

    @property
    def names(self) -> set[bytes]:
        return {
            name
            for line, start, end in ((self.head, 0, self.cut), (self.tail, self.resume, len(self.tail.words)))
            for at, name in line.names.items()
            if start <= at - line.first < end
        }

    def walk(self) -> tuple[Excerpt, Trail]:
        head, tail = self.head, self.tail
        second = head.record.words.count(b" ") + tail.first
        start = range(head.first, head.first + self.cut)
        end = range(second + self.resume, second + len(tail.words) + 1)
        return Excerpt([head.record, tail.record]), [*start, *end]
