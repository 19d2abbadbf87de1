"""What the bot says, and the messages that it came from."""

from collections.abc import Iterable
from typing import NamedTuple, Self

from backtalk.chain.excerpt import Excerpt, Trail


class Source(NamedTuple):
    id: str
    version: int
    span: tuple[int, int]
    """The start and end of the part that was used, in the record's text."""


class Sentence(str):
    sources: tuple[Source, ...]
    """In order of use."""

    def __new__(cls, text: str, sources: Iterable[Source] = ()) -> Self:
        sentence = super().__new__(cls, text)
        sentence.sources = tuple(sources)
        return sentence

    @classmethod
    def of(cls, text: str, excerpt: Excerpt, trail: Trail) -> Self:
        sources = [
            Source(record.id, record.version, record.span(first, last))
            for record, first, last in excerpt.runs(trail)
        ]
        return cls(text, sources)
