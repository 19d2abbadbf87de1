"""Spans of time as people type them: `10m`, `90d`, `1h 30m`, `2 weeks`."""

import re
from datetime import timedelta

UNITS = {"years": 31_536_000, "weeks": 604_800, "days": 86_400, "hours": 3_600, "minutes": 60, "seconds": 1}
SECONDS = {
    spelling: seconds for unit, seconds in UNITS.items() for spelling in (unit, unit[:-1], unit[0])
} | {"hr": 3_600, "hrs": 3_600, "min": 60, "mins": 60, "sec": 1, "secs": 1}
PART = re.compile(rf"(\d{{1,9}}(?:\.\d{{1,9}})?) ?({'|'.join(SECONDS)})(?![a-z])", re.IGNORECASE | re.ASCII)
DURATION = re.compile(rf"{PART.pattern}(?: ?{PART.pattern})*", PART.flags)
LONGEST = 100 * UNITS["years"]


def parse_duration(text: str, *, zero: bool = False) -> timedelta:
    if zero and re.fullmatch(rf"0+ ?({'|'.join(SECONDS)})?", text.strip().lower()):
        return timedelta(0)
    seconds = sum(float(amount) * SECONDS[unit.lower()] for amount, unit in PART.findall(text))
    if not DURATION.fullmatch(text.strip()) or not 1 <= seconds <= LONGEST:
        raise ValueError("a span from 1s to 100y, such as 10m, 2h or 90d")
    return timedelta(seconds=round(seconds))


def format_duration(span: timedelta) -> str:
    seconds = int(span.total_seconds())
    unit = next(unit for unit in "dhms" if seconds % SECONDS[unit] == 0) if seconds else "s"
    return f"{seconds // SECONDS[unit]}{unit}"
