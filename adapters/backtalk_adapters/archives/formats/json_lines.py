"""JSON Lines: one message a line, as `backtalk export` writes them."""

import re
from collections.abc import Callable, Iterator
from functools import lru_cache

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from backtalk.events import Channel, Message, User
from backtalk_adapters.archives.archive import Archive, BrokenLineError, Item, Skipped, explain
from backtalk_adapters.archives.document import is_document, without_lone_surrogates
from backtalk_adapters.archives.identity import RunningIds, person
from backtalk_adapters.archives.text import Text
from backtalk_adapters.archives.times import Times

_OBJECT = re.compile(r"""\{\s*+(?:["'}]|\w+\s*:|\Z)""")  # It leaves `{waves}` to be text.
_RARE = frozenset(("edited", "edit_ids", "reply_to", "thread"))
_TIME = re.compile(r'"(?:time|edited)"\s*:\s*"([^"]*)"')


@with_config(ConfigDict(coerce_numbers_to_str=True, cache_strings="keys"))
class _Line(TypedDict, total=False):
    text: str | None
    kind: object
    """An export of one person's data has this on each line that is no message."""
    id: str | None
    author: str | None
    name: str | None
    time: str | None
    edited: str | None
    thread: str | None
    reply_to: str | None
    edit_ids: tuple[str, ...] | None


def recognises(text: Text) -> bool:
    if is_document(text):
        return False
    if text.source.suffix in (".jsonl", ".ndjson"):
        return True
    lines = text.first_lines[:10]  # The first may be the broken one.
    objects = _OBJECT.match(text.opening) or 0 < len(lines) <= 2 * sum(one.startswith('{"') for one in lines)
    # Exports come with other files of one-line JSON.
    return bool(objects) and (text.source.named or '"text"' in text.opening)


def archives(text: Text) -> Iterator[Archive]:
    yield Archive(lambda channel: _read(text, channel))


def _times_in(text: Text) -> Iterator[str]:
    return (time[1].replace("\\/", "/") for _, line in text.again().lines() for time in _TIME.finditer(line))


def _converter(text: Text, channel: Channel) -> Callable[[_Line], Item]:
    ids, times = RunningIds(), Times(_times_in(text))

    @lru_cache(maxsize=8192)
    def user(author: str | None, name: str | None) -> User:
        return person(author or "", name)

    @lru_cache(maxsize=1024)
    def in_thread(thread: str) -> Channel:
        return channel.model_copy(update={"thread": thread})

    def convert(line: _Line) -> Item:
        if not (said := line.get("text")):
            if line.keys().isdisjoint(("text", "kind")):
                raise ValueError('has no "text"')
            return Skipped.NO_TEXT
        author, time = user(line.get("author"), line.get("name")), times.read(line.get("time"))
        id = line.get("id") or ids.next(said, author.id, time)
        if _RARE.isdisjoint(line):  # Each field that is given costs time to check.
            return Message(channel=channel, id=id, author=author, text=said, time=time)
        return Message(
            channel=in_thread(thread) if (thread := line.get("thread")) else channel,
            id=id,
            author=author,
            text=said,
            time=time,
            edited=times.read(line.get("edited")),
            edit_ids=line.get("edit_ids") or (),
            reply_to=line.get("reply_to") or "",
        )

    return convert


def _read(text: Text, channel: Channel) -> Iterator[Item]:
    parse, convert = TypeAdapter(_Line).validator.validate_json, _converter(text, channel)
    for first, lines in text.blocks():
        for number, line in enumerate(lines, first):
            try:
                try:
                    yield convert(parse(line))
                except ValidationError:
                    # Files that were joined end to end keep their byte order marks.
                    if line := line.lstrip("\ufeff").strip():
                        yield convert(parse(without_lone_surrogates(line)))
            except ValueError as error:
                raise BrokenLineError(text.name, number, explain(error)) from None
        yield None
