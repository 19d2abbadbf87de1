"""A JSON document of any size, read one record at a time."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, TypeVar

from backtalk_adapters.archives.archive import OVERSIZED, RECORD_LIMIT, BrokenLineError, explain
from backtalk_adapters.archives.text import Text

T = TypeVar("T")

_SPACE = re.compile(r"[ \t\n]*")
_SURROGATE = re.compile(r"\\u[dD][89a-fA-F]")
_ESCAPE = re.compile(r"(\\\\|\\ud[89ab]\w\w\\ud[c-f]\w\w)|\\ud[89a-f]\w\w", re.IGNORECASE)
_DECODER = json.JSONDecoder()


def without_lone_surrogates(source: str) -> str:
    """JSON without the escapes that are half an emoji, as left by programs that cut text short."""
    return _ESCAPE.sub(r"\1", source)


class Document:
    """A cursor. It steps over the outer brackets itself, and leaves each record to the `json` module."""

    def __init__(self, text: Text, start: int = 0) -> None:
        self.name = text.name
        self._chunks = text.chunks()
        self._buffer = ""
        self._position = start
        self._lines_before = 0
        self._ended = False
        self._in_object = False

    def header(self, until: str) -> dict[str, Any] | None:
        """An object's fields before the list `until`, where it stops. None if there is no such list."""
        self._expect("{")
        self._in_object = True
        fields: dict[str, Any] = {}
        while self._peek() == '"' and len(fields) < 100:
            key = self._value()
            self._expect(":")
            if key == until and self._peek() == "[":
                return fields
            fields[key] = self._value()
            self._take(",")
        return None

    def first(self) -> Any:
        """The first item of the list at the cursor, or None. The cursor stays where it is."""
        self._peek()
        start = _space_end(self._buffer, self._position + 1)
        return None if self._buffer.startswith("]", start) else self._decode(start)[0]

    def items(self, convert: Callable[[Any], T]) -> Iterator[T]:
        """Convert each item of the list at the cursor, then check that the document ends properly."""
        self._expect("[")
        more = not self._take("]")
        while more:
            self._peek()
            start = self._position
            try:
                converted = convert(self._value())
            except ValueError as error:
                raise self._broken(start, f"starts a record that {explain(error)}") from None
            yield converted
            if not (more := self._take(",")):
                self._expect("]")
        if self._in_object:
            while self._take(","):
                self._value()
                self._expect(":")
                self._value()
            self._expect("}")
        self._take(";")
        if self._peek():
            raise self._invalid(self._position)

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

    def _value(self) -> Any:
        self._peek()
        value, self._position = self._decode(self._position)
        return value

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
