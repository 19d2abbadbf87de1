"""JSON Lines: one message a line, as `backtalk export` writes them."""

from collections.abc import Iterator
from functools import lru_cache
from typing import Required

from pydantic import ConfigDict, TypeAdapter, ValidationError, with_config
from typing_extensions import TypedDict

from backtalk.events import Channel, Message, User
from backtalk_adapters.archives.archive import Archive, BrokenLineError, Item, Skipped, explain
from backtalk_adapters.archives.document import without_lone_surrogates
from backtalk_adapters.archives.identity import RunningIds
from backtalk_adapters.archives.text import Text
from backtalk_adapters.archives.times import Times


@with_config(ConfigDict(coerce_numbers_to_str=True, cache_strings="keys"))
class _Line(TypedDict, total=False):
    text: Required[str | None]
    id: str | None
    author: str | None
    name: str | None
    time: str | None
    edited: str | None
    thread: str | None
    edit_ids: tuple[str, ...] | None


def open_json_lines(text: Text) -> Archive:
    return Archive(lambda channel: _read(text, channel))


def _read(text: Text, channel: Channel) -> Iterator[Item]:
    parse = TypeAdapter(_Line).validator.validate_json
    ids, times = RunningIds(), Times()

    @lru_cache(maxsize=8192)
    def user(author: str | None, name: str | None) -> User:
        return User(id=author or "", name=name or "")

    @lru_cache(maxsize=1024)
    def in_thread(thread: str) -> Channel:
        return channel.model_copy(update={"thread": thread})

    def convert(line: _Line) -> Item:
        if not (said := line["text"]):
            return Skipped.NO_TEXT
        author, time = user(line.get("author"), line.get("name")), times.read(line.get("time"))
        return Message(
            channel=in_thread(thread) if (thread := line.get("thread")) else channel,
            id=line.get("id") or ids.next(said, author.id, time),
            author=author,
            text=said,
            time=time,
            edited=times.read(line["edited"]) if "edited" in line else None,
            edit_ids=line.get("edit_ids") or (),
        )

    for first, lines in text.blocks():
        for number, line in enumerate(lines, first):
            try:
                try:
                    fields = parse(line)
                except ValidationError:
                    # Files that were joined end to end keep their byte order marks.
                    if not (line := line.lstrip("\ufeff").strip()):
                        continue
                    fields = parse(without_lone_surrogates(line))
                yield convert(fields)
            except ValueError as error:
                raise BrokenLineError(text.name, number, explain(error)) from None
        yield None
