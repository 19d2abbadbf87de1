"""What the bot says, and the messages that it came from."""

from collections.abc import Iterable, Iterator
from functools import cached_property
from typing import NamedTuple, Self

from backtalk.chain.excerpt import Excerpt, Trail


class Source(NamedTuple):
    id: str
    version: int
    span: tuple[int, int]
    """The start and end of the part that was used, in the record's text."""


class Sentence(str):
    """A reply's text, which also knows its `sources`."""

    _sources: Iterable[Source]

    def __new__(cls, text: str, sources: Iterable[Source] = ()) -> Self:
        sentence = super().__new__(cls, text)
        sentence._sources = sources
        return sentence

    @classmethod
    def of(cls, text: str, walks: Iterable[tuple[Excerpt, Trail]]) -> Self:
        return cls(text, _sources(walks))

    @cached_property
    def sources(self) -> tuple[Source, ...]:
        """The parts of messages that it was made from, in order of use."""
        return tuple(self._sources)

    def __reduce__(self) -> tuple[type[Self], tuple[str, tuple[Source, ...]]]:
        return type(self), (str(self), self.sources)


def _sources(walks: Iterable[tuple[Excerpt, Trail]]) -> Iterator[Source]:
    for excerpt, trail in walks:
        for record, first, last in excerpt.runs(trail):
            yield Source(record.id, record.version, record.span(first, last))
