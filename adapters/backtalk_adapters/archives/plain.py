"""Plain text: one message a line."""

from collections.abc import Iterator

from backtalk.events import Channel, Message
from backtalk.text.cleaning import LONGEST_MESSAGE
from backtalk.text.tokens import split_long
from backtalk_adapters.archives.archive import Archive, Item
from backtalk_adapters.archives.identity import RunningIds
from backtalk_adapters.archives.text import Text

LINE_LIMIT = 16_000_000
"""A line may hold a whole book."""


def open_plain(text: Text) -> Archive:
    def read(channel: Channel) -> Iterator[Item]:
        ids = RunningIds()
        for _, lines in text.blocks(LINE_LIMIT):
            for line in filter(None, map(str.strip, lines)):
                for part in split_long(line, LONGEST_MESSAGE) if len(line) > LONGEST_MESSAGE else (line,):
                    yield Message(channel=channel, id=ids.next(part), text=part)
            yield None

    return Archive(read, caveat="Plain text has no authors or times, and marks no bots.")
