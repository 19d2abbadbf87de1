"""Plain text: one message a line, or a book whose lines were wrapped. It is what no reader recognises."""

from collections.abc import Iterator

from backtalk.events import Channel, Message
from backtalk.text.cleaning import LONGEST_MESSAGE
from backtalk.text.tokens import split_long
from backtalk_adapters.archives.archive import Archive, Item
from backtalk_adapters.archives.identity import RunningIds
from backtalk_adapters.archives.text import Text
from backtalk_adapters.archives.wrapping import joined, runs_on, wrap_width

LINE_LIMIT = 16_000_000
"""A line may hold a whole book."""


def recognises(text: Text) -> bool:
    return False


def archives(text: Text) -> Iterator[Archive]:
    if width := wrap_width(text.opening):
        caveat = "The text is hard-wrapped, so the lines of each sentence were joined."
        yield Archive(lambda channel: _passages(text, channel, width), caveat=caveat)
    else:
        caveat = "Plain text has no authors or times, and marks no bots."
        yield Archive(lambda channel: _messages(text, channel), caveat=caveat)


def _messages(text: Text, channel: Channel) -> Iterator[Item]:
    ids = RunningIds()
    for lines in _lines(text):
        for line in filter(None, lines):
            yield Message(channel=channel, id=ids.next(line), text=line)
        yield None


def _passages(text: Text, channel: Channel, width: int) -> Iterator[Item]:
    """A passage has the id of its first line, so it is known again whether or not its lines were joined."""
    ids = RunningIds()
    passage = passage_id = previous = ""
    for lines in _lines(text):
        for line in lines:
            id = ids.next(line) if line else ""
            fits = len(passage) + len(line) < LONGEST_MESSAGE
            if passage and line and fits and runs_on(previous, line, width):
                passage = joined(passage, line)
            else:
                if passage:
                    yield Message(channel=channel, id=passage_id, text=passage)
                passage, passage_id = line, id
            previous = line
        yield None
    if passage:
        yield Message(channel=channel, id=passage_id, text=passage)


def _lines(text: Text) -> Iterator[list[str]]:
    """As many as have arrived. One that is too long for a message counts as several."""
    for _, block in text.blocks(LINE_LIMIT):
        lines = list(map(str.strip, block))
        if max(map(len, lines)) > LONGEST_MESSAGE:
            lines = [part for line in lines for part in split_long(line, LONGEST_MESSAGE) or [""]]
        yield lines
