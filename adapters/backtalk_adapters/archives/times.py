"""Times, as exporters and spreadsheets spell them. One without a zone is in UTC."""

import re
from collections.abc import Iterable
from datetime import UTC, datetime
from typing import Annotated

from pydantic import AfterValidator, AwareDatetime

_DAY_AND_MONTH = re.compile(r"\s*([0-9]{1,2})([/.-])([0-9]{1,2})\2[0-9]{2}")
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

    def __init__(self, samples: Iterable[str] = ()) -> None:
        self._day_first = next((order for text in samples if (order := _day_first(text)) is not None), None)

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
            return self._unusual(text.strip())
        return _within_calendar(time if time.tzinfo else time.replace(tzinfo=UTC))

    def _unusual(self, text: str) -> datetime | None:
        if not text:
            return None
        if self._day_first is None:
            self._day_first = _day_first(text)
        date = _DAY_AND_MONTH.match(text)
        if date and self._day_first is None and int(date[1]) != int(date[3]):
            raise ValueError(
                f"has the time {text[:40]!r}, whose month is unclear; write it as 2024-12-31 23:59"
            )
        try:
            return _spelled_out(text, day_first=bool(date and self._day_first))
        except (ArithmeticError, OSError, ValueError):
            raise ValueError(f"has the unreadable time {text[:40]!r}; write it as 2024-12-31 23:59") from None


def _day_first(text: str) -> bool | None:
    if not (date := _DAY_AND_MONTH.match(text)):
        return None
    if date[2] == "." or int(date[1]) > 12:
        return True
    return False if int(date[3]) > 12 else None


def _spelled_out(text: str, *, day_first: bool) -> datetime:
    from dateutil.parser import parse

    def zone(name: str | None, offset: int | None) -> int:
        if name and offset is None:
            raise ValueError("The same letters stand for several zones.")
        return offset or 0

    # The parser takes whatever is missing from the default, so only a whole date reads the same twice.
    defaults = datetime(2000, 1, 1, tzinfo=UTC), datetime(2004, 3, 3, tzinfo=UTC)
    one, other = (
        parse(text[:100], default=default, dayfirst=day_first, tzinfos=zone) for default in defaults
    )
    if one != other:
        raise ValueError("Part of the date is missing.")
    return _within_calendar(one.astimezone(UTC))
