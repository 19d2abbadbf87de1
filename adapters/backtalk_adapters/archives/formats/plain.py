"""Plain text: one message a line, or a book whose lines were wrapped. It is what no reader recognises."""

from collections.abc import Iterable, Iterator

from backtalk.events import Channel, Message
from backtalk.text.cleaning import LONGEST_MESSAGE
from backtalk.text.tokens import split_long
from backtalk_adapters.archives import books
from backtalk_adapters.archives.archive import Archive, Item
from backtalk_adapters.archives.identity import RunningIds
from backtalk_adapters.archives.text import Text
from backtalk_adapters.archives.wrapping import joined, runs_on, wrap_width

LINE_LIMIT = 16_000_000
"""A line may hold a whole book."""

_Block = list[tuple[str, str]]
"""Lines that arrived together, each after its id."""


def recognises(text: Text) -> bool:
    return False


def archives(text: Text) -> Iterator[Archive]:
    start = books.START.search(text.opening)
    width = wrap_width(books.body_of(text.opening) if start else text.opening)

    def read(channel: Channel) -> Iterator[Item]:
        blocks = _without_licence(_blocks(text)) if start else _blocks(text)
        in_book = bool(start or width)
        for block in _passages(blocks, width) if width else blocks:
            for id, said in block:
                if said:
                    yield Message(channel=channel, id=id, text=books.typeset(said, in_book=in_book))
            yield None

    if width:
        caveat = "The text is hard-wrapped, so the lines of each sentence were joined."
    else:
        caveat = "Plain text has no authors or times, and marks no bots."
    yield Archive(read, caveat=f"{caveat} Project Gutenberg's licence was left out." if start else caveat)


def _blocks(text: Text) -> Iterator[_Block]:
    """The file's lines. One that is too long for a message counts as several."""
    ids = RunningIds()
    for _, block in text.blocks(LINE_LIMIT):
        lines = list(map(str.strip, block))
        if max(map(len, lines)) > LONGEST_MESSAGE:
            lines = [part for line in lines for part in split_long(line, LONGEST_MESSAGE) or [""]]
        yield [(line and ids.next(line), line) for line in lines]


def _without_licence(blocks: Iterable[_Block]) -> Iterator[_Block]:
    body = books.GutenbergBody()
    for block in blocks:
        yield [(id, line if body.holds(line) else "") for id, line in block]


def _passages(blocks: Iterable[_Block], width: int) -> Iterator[_Block]:
    """Join the lines of each sentence. A passage keeps its first line's id, so it is known either way."""
    passage = passage_id = previous = ""
    for block in blocks:
        finished = []
        for id, line in block:
            fits = len(passage) + len(line) < LONGEST_MESSAGE
            if passage and line and fits and runs_on(previous, line, width):
                passage = joined(passage, line)
            else:
                finished.append((passage_id, passage))
                passage, passage_id = line, id
            previous = line
        yield finished
    yield [(passage_id, passage)]
