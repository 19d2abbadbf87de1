"""A JSON document of any size, read one record at a time."""

import json
import re
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any, NamedTuple, TypeVar

from backtalk_adapters.archives.archive import OVERSIZED, RECORD_LIMIT, BrokenLineError, explain
from backtalk_adapters.archives.sources import Source
from backtalk_adapters.archives.text import Text

T = TypeVar("T")

_SPACE = re.compile(r"[ \t\n]*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)
_DECODER = json.JSONDecoder()
# It leaves `[12:00] <ada> hi` and `[25.03.24, 12:00]` to be text.
_LIST = re.compile(r'\[[\s\[]*+(?:[{"]|\]\s*\Z|-?[0-9]+(?:\.[0-9]+)?\s*,|\Z)')
# An object on one line is a line of JSON Lines, unless it comes to a list of records before any text.
_OBJECT = re.compile(r'\{(?:[ \t]*\n|(?:(?!"text"\s*:).)*?"(?:messages|orderedItems|list)"\s*:\s*\[)')


def without_lone_surrogates(source: str) -> str:
    """JSON without the escapes that are half an emoji, as left by programs that cut text short."""
    return _ESCAPE.sub(r"\1", source)


def is_document(text: Text) -> bool:
    """Whether it opens as one JSON value that fills the file."""
    return bool(_LIST.match(text.opening) or _OBJECT.match(text.opening))


def usual_key(text: Text) -> str | None:
    """Where most documents have their records: they are the list, or have it under "messages"."""
    return "messages" if text.opening.startswith("{") else None


class Outline(NamedTuple):
    """A document, up to the first of its records."""

    fields: dict[str, Any]
    first: Any
    """None if there are no records."""

    def first_has(self, *keys: str) -> bool:
        return isinstance(self.first, dict) and all(key in self.first for key in keys)


def outline(text: Text, key: str | None = None) -> Outline | None:
    """Of a document that is a list, or has one under `key`. None for any other file. It uses nothing up."""
    with suppress(BrokenLineError):
        return Document(text, head_only=True).outline(key) if is_document(text) else None
    return None


def fields_of(source: Source | None, *names: str) -> dict[str, Any]:
    """Some fields of a file that holds one object, and that need not exist."""
    if not source:
        return {}
    document = Document(Text(source))
    return {name: document.value() for name in document.only(*names)}


class Document:
    """A cursor. It steps over the outer brackets itself, and leaves each record to the `json` module."""

    def __init__(self, text: Text, start: int = 0, *, head_only: bool = False) -> None:
        self.name = text.name
        self._chunks = iter([text.head()]) if head_only else text.chunks()
        self._buffer = ""
        self._position = start
        self._lines_before = 0
        self._ended = False

    def outline(self, key: str | None) -> Outline | None:
        if self._peek() != ("{" if key else "["):
            return None
        fields: dict[str, Any] = {}
        for name in self.members() if key else [None]:
            if name == key and self._peek() == "[":
                return Outline(fields, next((self.value() for _ in self.elements()), None))
            fields[str(name)] = self.value()
        return None

    def records(self, convert: Callable[[Any], T], key: str | None = None) -> Iterator[T]:
        """Convert each item of the list that the document is, or has under `key`, and check its end."""
        for _ in self.only(key) if key else [None]:
            yield from self.items(convert)
        self.end()

    def items(self, convert: Callable[[Any], T]) -> Iterator[T]:
        """Convert each item of the list at the cursor."""
        for _ in self.elements():
            self._peek()
            start = self._position
            try:
                converted = convert(self.value())
            except ValueError as error:
                raise self._broken(start, f"starts a record that {explain(error)}") from None
            yield converted

    def elements(self) -> Iterator[None]:
        """Stop at each item of the list at the cursor, for the caller to read or skip."""
        return self._within("[", "]")

    def members(self) -> Iterator[str]:
        """The names in the object at the cursor. The caller must read or skip the value of each."""
        for _ in self._within("{", "}"):
            name = str(self.value())
            self._expect(":")
            yield name

    def only(self, *names: str) -> Iterator[str]:
        """Like `members`, but it skips all others."""
        for name in self.members():
            if name in names:
                yield name
            else:
                self.skip()

    def value(self) -> Any:
        self._peek()
        value, self._position = self._decode(self._position)
        return value

    def skip(self, depth: int = 2) -> None:
        """Pass over a value, which may be larger than a record if its parts at `depth` are not."""
        if depth and self._peek() == "[":
            for _ in self.elements():
                self.value()
        elif depth and self._peek() == "{":
            for _name in self.members():
                self.skip(depth - 1)
        else:
            self.value()

    def end(self) -> None:
        self._take(";")
        if self._peek():
            raise self._invalid(self._position)

    def _within(self, opener: str, closer: str) -> Iterator[None]:
        self._expect(opener)
        if not self._take(closer):
            yield
            while self._take(","):
                yield
            self._expect(closer)

    def _peek(self) -> str:
        """The next character that is not a space. A whole record's length after it is then in the buffer."""
        while True:
            if self._buffer:
                self._position = _space_end(self._buffer, self._position)
            if self._ended or len(self._buffer) - self._position > RECORD_LIMIT:
                return self._buffer[self._position : self._position + 1]
            self._refill()

    def _refill(self) -> None:
        used = min(self._position, len(self._buffer))
        self._lines_before += self._buffer.count("\n", 0, used)
        pieces, length = [self._buffer[used:]], 0
        for chunk in self._chunks:
            pieces.append(chunk)
            if (length := length + len(chunk)) > RECORD_LIMIT:
                break
        else:
            self._ended = True
        self._buffer, self._position = "".join(pieces), self._position - used

    def _take(self, character: str) -> bool:
        found = self._peek() == character
        self._position += found
        return found

    def _expect(self, character: str) -> None:
        if not self._take(character):
            raise self._invalid(self._position)

    def _decode(self, start: int) -> tuple[Any, int]:
        try:
            value, end = _DECODER.raw_decode(self._buffer, start)
            if _SURROGATE.search(self._buffer, start, end):
                value = json.loads(without_lone_surrogates(self._buffer[start:end]))
        except json.JSONDecodeError as error:
            end = len(self._buffer) if error.msg.startswith("Unterminated") else error.pos
            if end - start <= RECORD_LIMIT:
                raise self._invalid(end) from None
        except (RecursionError, ValueError):
            raise self._invalid(start) from None
        if end - start > RECORD_LIMIT:
            raise self._broken(start, OVERSIZED)
        return value, end

    def _invalid(self, position: int) -> BrokenLineError:
        if position >= len(self._buffer):
            return self._broken(position, "ends before its JSON does: the file is incomplete")
        return self._broken(position, "is not valid JSON")

    def _broken(self, position: int, problem: str) -> BrokenLineError:
        return BrokenLineError(
            self.name, self._lines_before + self._buffer.count("\n", 0, position) + 1, problem
        )


def _space_end(text: str, start: int) -> int:
    space = _SPACE.match(text, start)
    return space.end() if space else start
