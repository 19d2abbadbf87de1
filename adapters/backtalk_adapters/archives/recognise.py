"""Finding the reader for a file. Whatever looks structured is never taken for plain text."""

import re
from collections.abc import Iterator
from importlib import import_module
from typing import Protocol, cast

from backtalk_adapters.archives import books
from backtalk_adapters.archives.archive import Archive, UnknownFormatError, WrongExportError
from backtalk_adapters.archives.document import Document, is_document, usual_key
from backtalk_adapters.archives.formats import plain
from backtalk_adapters.archives.stamps import is_log
from backtalk_adapters.archives.table import has_columns
from backtalk_adapters.archives.text import Text


class Reader(Protocol):
    """A module in `formats`."""

    __name__: str

    def recognises(self, text: Text) -> bool:
        """Whether a file is in this format, judging by its head. No other reader may say the same of it."""

    def archives(self, text: Text) -> Iterator[Archive]:
        """One for each channel in the file. Each must be read, if at all, before the next is taken."""


# A reader is imported only when it is asked, which keeps start-up quick.
DOCUMENT_FORMATS = (
    "discord_json",
    "discord_package",
    "element",
    "empty",
    "markov_discord",
    "mastodon",
    "slack",
    "telegram",
)
LINE_FORMATS = ("json_lines", "irc", "subtitles", "twitter", "whatsapp")
TABLE_FORMATS = ("discord_csv", "discord_package", "twitter_csv")

_CONVERT = 'convert it to JSON Lines, with a "text", an "author" and a "time" in each'
_OTHER_KINDS = {
    "HTML or XML; export the chat as JSON instead, or save the page as plain text": (
        r"<(?:[?]xml|!doctype|!--|html\b|(\w++)[^<>\n]*>\s*<\w[\s\S]*</\1>)"
    ),
    "a PDF or RTF document; save it as plain text instead": r"%PDF-|\{\\rtf",
    "a zip, which can be read only as a file of its own": r"PK\x03\x04",
    "DiscordChatExporter's text format; export as JSON instead": r"={20,}\nGuild: ",
    "subtitles of another kind; convert it to SRT or WebVTT": r"\[Script Info\]|\{\d+\}\{\d+\}",
    f"a table, but no export that Backtalk knows; {_CONVERT}": (
        r'"?\w++"?([,;\t])(?:"?\w++"?\1)*"?(?:text|message|content|body)"?(?:\1.*)?\n'
        r'|"?[a-z_]++"?([,;\t])(?:"?[a-z_]++"?\2)++"?[a-z_]*+"?\n.*\2.*\2'
    ),
}
_STRUCTURED_SUFFIXES = {".csv", ".htm", ".html", ".js", ".json", ".tsv", ".xml", ".yaml", ".yml"}
_TEXT_SUFFIXES = {".log", ".md", ".text", ".txt"}


def recognise(text: Text) -> Reader:
    if text.opening.count("\0") > len(text.opening) / 10:
        raise _not_text(text)
    document = is_document(text)
    formats = DOCUMENT_FORMATS if document else LINE_FORMATS + (TABLE_FORMATS if has_columns(text) else ())
    for reader in map(reader_of, formats):
        if reader.recognises(text):
            return reader
    if document:
        # If it is broken before its first record, this says where.
        Document(text, head_only=True).outline(usual_key(text))
        raise WrongExportError(f"{text.name} is JSON, but not an export that Backtalk knows; {_CONVERT}.")
    _require_prose(text)
    return plain


def reader_of(format: str) -> Reader:
    return cast(Reader, import_module(f"backtalk_adapters.archives.formats.{format}"))


def _not_text(text: Text) -> UnknownFormatError:
    return UnknownFormatError(f"{text.name} is not a text file, or is UTF-16 without a byte order mark.")


def _require_prose(text: Text) -> None:
    for kind, pattern in _OTHER_KINDS.items():
        if re.match(pattern, text.opening[:8192], re.IGNORECASE):
            raise WrongExportError(f"{text.name} cannot be imported: it is {kind}.")
    if "\0" in text.opening and "\ufffd" in text.opening:
        raise _not_text(text)
    suffix, lines = text.source.suffix, text.first_lines
    if lines and (suffix in _STRUCTURED_SUFFIXES or not (text.source.named or suffix in _TEXT_SUFFIXES)):
        raise UnknownFormatError(
            f"{text.name} is in no format that Backtalk knows; if it is plain text, end its name in .txt."
        )
    if is_log(lines) and not books.START.search(text.opening):
        raise WrongExportError(
            f"{text.name} is a log in a shape that Backtalk does not know, and its times and names would be "
            f"learned as words; cut each line down to its message, or {_CONVERT}."
        )
