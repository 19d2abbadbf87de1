"""Telling formats apart by how they start. Whatever looks structured is never taken for plain text."""

import re
from pathlib import PurePath

from backtalk_adapters.archives.archive import Archive, UnknownFormatError
from backtalk_adapters.archives.discord_csv import HEADER, open_discord_csv
from backtalk_adapters.archives.discord_json import open_discord_json
from backtalk_adapters.archives.document import Document
from backtalk_adapters.archives.element import open_element
from backtalk_adapters.archives.json_lines import open_json_lines
from backtalk_adapters.archives.markov_discord import open_markov_discord
from backtalk_adapters.archives.plain import open_plain
from backtalk_adapters.archives.text import Text
from backtalk_adapters.archives.twitter import ASSIGNMENT, open_twitter

_WHOLE_LINE = re.compile(r"\s*+.+\n")
# These leave `[12:00] <ada> hi` and `{waves}` to be plain text.
_LIST = re.compile(r'\s*+\[[\s\[]*+(?:[{"]|\]\s*\Z|-?[0-9.]+\s*,|\Z)')
_OBJECT = re.compile(r"""\s*+\{\s*+(?:["'}]|\w+\s*:|\Z)""")
_DOCUMENT = re.compile(r'\s*+\{(?:[ \t]*\n|.*?"messages"\s*:\s*\[)')
_TEXT_FIELD = re.compile(r'\s*+\{(?:(?!"messages").)*?"text"\s*:')
_OTHER_KINDS = {
    "HTML or XML": r"<(?:[?]xml|!doctype|!--|html\b|(\w++)[^<>\n]*>\s*<\w[\s\S]*</\1>)",
    "a PDF or RTF document": r"%PDF-|\{\\rtf",
    "a zip, which can be read only as a file of its own": r"PK\x03\x04",
    "DiscordChatExporter's text format (export as JSON instead)": r"={20,}\nGuild: ",
    "a table, but not DiscordChatExporter's CSV": (
        r'"?\w++"?([,;\t])(?:"?\w++"?\1)*"?(?:text|message|content|body)"?(?:\1.*)?\n'
        r'|"?[a-z_]++"?([,;\t])(?:"?[a-z_]++"?\2)++"?[a-z_]*+"?\n.*\2.*\2'
    ),
}
_STRUCTURED_SUFFIXES = {".csv", ".htm", ".html", ".js", ".json", ".tsv", ".xml", ".yaml", ".yml"}
_TEXT_SUFFIXES = {".log", ".md", ".text", ".txt"}
_HEAD = 8192


def recognise(text: Text) -> Archive:
    """It needs only a first line, so that a live feed is not kept waiting."""
    head = text.head(_WHOLE_LINE.match)
    suffix = PurePath(text.name.lower().removesuffix(".gz")).suffix
    if head.count("\0") > len(head) / 10:
        raise text.not_text()
    if assignment := ASSIGNMENT.match(head):
        return open_twitter(text, assignment)
    if _LIST.match(head) or (_DOCUMENT.match(head) and not _TEXT_FIELD.match(head)):
        return _open_document(Document(text), in_object=head.lstrip().startswith("{"))
    if _OBJECT.match(head) or suffix in (".jsonl", ".ndjson") or _mostly_objects(head[:_HEAD]):
        return open_json_lines(text)
    if header := HEADER.match(head[:_HEAD]):
        return open_discord_csv(text, header)
    _require_prose(text, head[:_HEAD].lstrip(), suffix)
    return open_plain(text)


def _open_document(document: Document, *, in_object: bool) -> Archive:
    fields = document.header(until="messages") if in_object else {}
    if fields is not None:
        if "guild" in fields and "channel" in fields:
            return open_discord_json(document, fields)
        first = document.first()
        if first is None:
            return Archive(lambda channel: document.items(_refuse))
        if in_object and isinstance(first, dict) and "timestampEdited" in first:
            raise UnknownFormatError(
                f'{document.name} must have its "guild" and "channel" before its "messages".'
            )
        if in_object and isinstance(first, dict) and "origin_server_ts" in first:
            return open_element(document, fields, first)
        if isinstance(first, str) if in_object else isinstance(first, dict) and "message" in first:
            return open_markov_discord(document)
    raise UnknownFormatError(
        f"{document.name} is JSON, but not JSON Lines or an export of DiscordChatExporter, Element, "
        "Twitter/X or markov-discord."
    )


def _refuse(entry: object) -> None:
    raise ValueError("is not a JSON object")


def _mostly_objects(head: str) -> bool:
    """JSON Lines whose first line is the broken one."""
    lines = [line for line in head.split("\n") if line.strip()][:10]
    return 0 < len(lines) <= 2 * sum(line.startswith('{"') for line in lines)


def _require_prose(text: Text, head: str, suffix: str) -> None:
    for kind, pattern in _OTHER_KINDS.items():
        if re.match(pattern, head, re.IGNORECASE):
            raise UnknownFormatError(f"{text.name} cannot be imported: it is {kind}.")
    if head and (suffix in _STRUCTURED_SUFFIXES or not (text.source.named or suffix in _TEXT_SUFFIXES)):
        raise UnknownFormatError(
            f"{text.name} is in no format that Backtalk knows; if it is plain text, end its name in .txt."
        )
