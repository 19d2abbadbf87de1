"""A JSON export with no messages, which leaves nothing to tell its format by."""

from collections.abc import Iterator

from backtalk_adapters.archives.archive import Archive, Skipped
from backtalk_adapters.archives.document import Document, outline, usual_key
from backtalk_adapters.archives.text import Text


def recognises(text: Text) -> bool:
    start = outline(text, usual_key(text))
    return bool(start and start.first is None and "guild" not in start.fields)


def archives(text: Text) -> Iterator[Archive]:
    yield Archive(lambda channel: Document(text).records(lambda entry: Skipped.NO_TEXT, usual_key(text)))
