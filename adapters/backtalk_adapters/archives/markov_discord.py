"""markov-discord's training JSON: a list of `{"message": ...}`, or in early versions of bare strings."""

from collections.abc import Iterator
from typing import Any

from backtalk.events import Channel, Message
from backtalk_adapters.archives.archive import Archive, Item, Record, Skipped
from backtalk_adapters.archives.document import Document
from backtalk_adapters.archives.identity import RunningIds
from backtalk_adapters.markup.discord import plain_text


class _Entry(Record):
    message: str | None


def open_markov_discord(document: Document) -> Archive:
    def read(channel: Channel) -> Iterator[Item]:
        ids = RunningIds()

        def convert(entry: Any) -> Item:
            text = entry if isinstance(entry, str) else _Entry.model_validate(entry).message
            return (
                Message(channel=channel, id=ids.next(text), text=plain_text(text))
                if text
                else Skipped.NO_TEXT
            )

        return document.items(convert)

    caveat = "markov-discord's training data has no authors or times, and marks no bots."
    return Archive(read, caveat=caveat)
