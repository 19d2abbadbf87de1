"""markov-discord's training JSON: a list of `{"message": ...}`, or in early versions of bare strings."""

from collections.abc import Iterator
from typing import Any

from backtalk.events import Channel, Message
from backtalk_adapters.archives.archive import Archive, Item, Record, Skipped
from backtalk_adapters.archives.document import Document, outline, usual_key
from backtalk_adapters.archives.identity import RunningIds
from backtalk_adapters.archives.text import Text
from backtalk_adapters.markup.discord import plain_text


class _Entry(Record):
    message: str | None


def recognises(text: Text) -> bool:
    if start := outline(text):
        return start.first_has("message")
    return bool((start := outline(text, "messages")) and isinstance(start.first, str))


def archives(text: Text) -> Iterator[Archive]:
    def read(channel: Channel) -> Iterator[Item]:
        ids = RunningIds()

        def convert(entry: Any) -> Item:
            said = entry if isinstance(entry, str) else _Entry.model_validate(entry).message
            if not said:
                return Skipped.NO_TEXT
            return Message(channel=channel, id=ids.next(said), text=plain_text(said))

        return Document(text).records(convert, usual_key(text))

    caveat = "markov-discord's training data has no authors or times, and marks no bots."
    yield Archive(read, caveat=caveat)
