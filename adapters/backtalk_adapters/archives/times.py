"""Times, as exporters and spreadsheets spell them. One without a zone is in UTC."""

import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import chain
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime

from backtalk_adapters.archives.archive import BrokenLineError
from backtalk_adapters.archives.date_words import hour_of_day, months_named
from backtalk_adapters.archives.text import DIRECTION_MARKS

_DAY_AND_MONTH = re.compile(r"\s*(\d{1,2})([/.-]) ?(\d{1,2})\2 ?\d\d")
# Three parts of a date, then perhaps a clock with the part of the day on either side of it.
_LOCAL = re.compile(
    r"""(?P<first>\d{1,4}+) [./\s年년-]++
        (?P<second>\d{1,2}+[月월]?+ | [^\d./\s-]++\d{0,2}+) [./\s-]*+
        (?P<third>\d{1,4}+) (?:\s?[гр]\.|[.日일])? [,،]? \s*+
        (?: (?P<before>\D*+)
            (?P<hour>\d{1,2}) (?:[:.]|\s?h\s?) (?P<minute>\d\d)
            (?: (?:[:.]|\s?min\s?) (?P<seconds>\d\d) (?:\s?s\b)? )?
            (?P<after>\D*+) )?""",
    re.VERBOSE,
)
_EPOCH = re.compile(r"[0-9]{9,13}(\.[0-9]+)?")  # In seconds or milliseconds.
_MOST_SECONDS = 1e10
_YEAR_1, _YEAR_9999 = datetime(1, 1, 1, tzinfo=UTC), datetime(9999, 1, 1, tzinfo=UTC)


def _within_calendar(time: datetime) -> datetime:
    """Any other time could be stored, but never read back."""
    if time.year in (1, 9999) and not _YEAR_1 <= time < _YEAR_9999:
        raise ValueError("has a time outside the years 1 to 9998")
    return time


Time = Annotated[AwareDatetime, AfterValidator(_within_calendar)]
"""For a field of a format that spells its times in one way."""


class Times:
    """Reads one file's times. Whether 01/02 is in January is settled by its other dates, never guessed."""

    def __init__(self, ahead: Iterable[str] = (), *, day_first: bool | None = None) -> None:
        """`ahead` gives all of the file's times, and is read only as far as an unclear one needs."""
        self._ahead = iter(ahead)
        self._day_first = day_first
        self._month_words: set[str] = set()

    def read(self, text: str | None) -> datetime | None:
        """Raises `ValueError`, with words to follow a line's number."""
        if not text:
            return None
        if text[4:5] != "-" and _EPOCH.fullmatch(text):
            count = float(text)
            return datetime.fromtimestamp(count if count < _MOST_SECONDS else count / 1000, UTC)
        try:
            time = datetime.fromisoformat(text)
        except ValueError:
            return self._unusual(text.translate(DIRECTION_MARKS).strip()[:100])
        return _within_calendar(time if time.tzinfo else time.replace(tzinfo=UTC))

    def _unusual(self, text: str) -> datetime | None:
        if not text:
            return None
        try:
            day_first = self._is_day_first(text)
            return self._local(text, day_first=day_first) or _spelled_out(text, day_first=day_first)
        except _UnclearMonthError:
            problem = f"has the time {text[:40]!r}, whose month is unclear"
        except (ArithmeticError, OSError, ValueError):
            problem = f"has the unreadable time {text[:40]!r}"
        raise ValueError(f"{problem}; write it as 2024-12-31 23:59")

    def _is_day_first(self, text: str) -> bool:
        if not (date := _DAY_AND_MONTH.match(text)):
            return False
        own = day_comes_first(text)
        if self._day_first is None:
            orders = chain([own], map(day_comes_first, self._look_ahead()))
            self._day_first = next((order for order in orders if order is not None), None)
        if own is None and self._day_first is None and int(date[1]) != int(date[3]):
            raise _UnclearMonthError
        return bool(self._day_first if own is None else own)

    def _local(self, text: str, *, day_first: bool) -> datetime | None:
        """A time as some country writes it. None if it is in another shape, or names a zone."""
        if not (parts := _LOCAL.fullmatch(text)):
            return None
        first, middle, last = parts["first"], parts["second"], parts["third"]
        if int(first) > 31 or len(first) > 2:
            year, month, day = first, middle, last
        elif day_first or not middle.isdecimal():
            day, month, year = first, middle, last
        elif _DAY_AND_MONTH.match(text):
            month, day, year = first, middle, last
        else:
            return None
        hour = hour_of_day(int(parts["hour"]), parts["before"] + parts["after"]) if parts["hour"] else 0
        if hour is None:
            return None
        clock = hour, int(parts["minute"] or 0), int(parts["seconds"] or 0)
        return _within_calendar(datetime(_year(year), self._month(month), int(day), *clock, tzinfo=UTC))

    def _month(self, word: str) -> int:
        if number := re.search(r"\d+", word):
            return int(number[0])
        self._month_words.add(word)
        ahead = self._look_ahead()
        # `lip` is July in Polish and June in Croatian, but the file's other months tell its language.
        while len(months := months_named(word, frozenset(self._month_words))) > 1:
            if (other := next(ahead, None)) is None:
                raise _UnclearMonthError
            if (parts := _LOCAL.fullmatch(other)) and not parts["second"].isdecimal():
                self._month_words.add(parts["second"])
        [month] = months
        return month

    def _look_ahead(self) -> Iterator[str]:
        with suppress(BrokenLineError):  # The reader will come to it, and report it in its turn.
            for text in self._ahead:
                yield text.translate(DIRECTION_MARKS)


class _UnclearMonthError(Exception):
    pass


def day_comes_first(text: str) -> bool | None:
    """Whether the day stands before the month, if this date alone tells."""
    if not (date := _DAY_AND_MONTH.match(text)):
        return None
    if int(date[1]) > 12 or int(date[3]) > 12:
        return int(date[1]) > 12
    return True if date[2] == "." else None


def _year(digits: str) -> int:
    """One of two digits is the nearest that ends so."""
    if len(digits) > 2:
        return int(digits)
    earliest = datetime.now(UTC).year - 50
    return earliest + (int(digits) - earliest) % 100


def _spelled_out(text: str, *, day_first: bool) -> datetime:
    from dateutil.parser import parse

    def zone(name: str | None, offset: int | None) -> int:
        if name and offset is None:
            raise ValueError("The same letters stand for several zones.")
        return offset or 0

    # The parser takes whatever is missing from the default, so only a whole date reads the same twice.
    defaults = datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC)
    one, other = (parse(text, default=default, dayfirst=day_first, tzinfos=zone) for default in defaults)
    if one != other:
        raise ValueError("Part of the date is missing.")
    return _within_calendar(one.astimezone(UTC))
