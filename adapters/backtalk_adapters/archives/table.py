"""A CSV file, as an exporter wrote it or as a spreadsheet saved it again."""

import csv
import re
from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple, TypeVar

from backtalk_adapters.archives.archive import OVERSIZED, RECORD_LIMIT, BrokenLineError
from backtalk_adapters.archives.text import Text

T = TypeVar("T")

_HEADER = re.compile(r'[\w "]*+([,;\t|])[\w ",;\t|]*')
_MOST_TITLES = 10


class _Header(NamedTuple):
    line: int
    delimiter: str
    titles: list[str]


def has_columns(text: Text, *columns: str) -> bool:
    """Whether one of its first rows is a header, with these titles among others."""
    return any(set(header.titles).issuperset(map(_folded, columns)) for header in _headers(text))


def require_whole(column: str, value: str) -> None:
    if not value.isdecimal():
        raise ValueError(f"has no whole number for its {column}, as when a spreadsheet has rounded it")


class Table:
    def __init__(
        self, text: Text, columns: Sequence[str], optional: Sequence[str] = (), *, ragged: bool = False
    ) -> None:
        """A row comes as its `columns`, then its `optional` ones. If `ragged`, it may have extra cells."""
        text.head()  # So that a pipe has something to look ahead in.
        self._text, self._ragged = text, ragged
        self._columns = [*columns, *optional]
        self._header = max(_headers(text), key=lambda row: sum(_folded(one) in row.titles for one in columns))
        titles = self._header.titles
        if missing := [column for column in columns if _folded(column) not in titles]:
            raise BrokenLineError(text.name, self._header.line, f"has no {missing[0]} column")
        self._places = [titles.index(one) if one in titles else None for one in map(_folded, self._columns)]

    def records(self, convert: Callable[[list[str]], T]) -> Iterator[T]:
        for number, row in self._rows(self._text):
            try:
                yield convert(row)
            except ValueError as error:
                raise BrokenLineError(self._text.name, number, str(error)) from None

    def column(self, name: str) -> Iterator[str]:
        """One column from the top, whatever `records` has read."""
        for _, row in self._rows(self._text.again()):
            yield row[self._columns.index(name)]

    def _rows(self, text: Text) -> Iterator[tuple[int, list[str]]]:
        """Each row that is not blank, with the line on which it starts."""
        above = self._header.line - 1
        start, length = above + 1, 0
        needed = max(place or 0 for place in self._places)

        def lines() -> Iterator[str]:
            nonlocal length
            for number, line in text.lines():
                if (length := length + len(line) + 1) > RECORD_LIMIT:
                    raise BrokenLineError(text.name, start, OVERSIZED)
                if number > above:
                    yield line + "\n"

        csv.field_size_limit(RECORD_LIMIT)
        reader = csv.reader(lines(), delimiter=self._header.delimiter, skipinitialspace=True, strict=True)
        try:
            header = next(reader)
            start += 1
            for row in reader:
                if row != header and any(map(str.strip, row)):
                    if len(row) <= needed or (any(row[len(header) :]) and not self._ragged):
                        raise BrokenLineError(text.name, start, f"has {len(row)} columns, not {len(header)}")
                    yield start, ["" if place is None else row[place].strip() for place in self._places]
                start, length = above + reader.line_num + 1, 0
        except csv.Error:
            problem = "has a quotation mark that is out of place or never closed"
            raise BrokenLineError(text.name, start, problem) from None


def _headers(text: Text) -> Iterator[_Header]:
    """The first few rows that could be the header. Rows of titles may stand above it."""
    head = text.head(lambda head: head.strip())
    for number, line in enumerate(head.split("\n", _MOST_TITLES + 1)[: _MOST_TITLES + 1], 1):
        if row := _HEADER.fullmatch(line[:8192]):
            yield _Header(number, row[1], [_folded(title) for title in line[:8192].split(row[1])])


def _folded(title: str) -> str:
    return re.sub('[ _"]', "", title).lower()
