"""Where a message stands in its author's visit: greetings come first, and farewells last."""

from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

from backtalk.chain.record import Record

# Someone is away who wrote none of this many messages, or nothing for this many milliseconds.
NEARBY = 20
ABSENCE = 60 * 60_000


class Moment(NamedTuple):
    arrives: bool
    leaves: bool


def moments(records: Sequence[Record]) -> list[Moment]:
    """One for each of some messages that follow each other."""
    earlier, later = _is_present(records), list(_is_present(reversed(records)))[::-1]
    return [Moment(not was, was and not stays) for was, stays in zip(earlier, later, strict=True)]


def _is_present(records: Iterable[Record]) -> Iterator[bool]:
    seen: dict[str, tuple[int, int]] = {}
    for at, record in enumerate(records):
        last = seen.get(record.author)
        yield last is not None and at - last[0] <= NEARBY and abs(record.time - last[1]) < ABSENCE
        seen[record.author] = (at, record.time)
