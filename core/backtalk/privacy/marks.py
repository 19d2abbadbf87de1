"""Marks on an author, a span of time or a word, kept among a room's rules.

The first two bar even what was never learned. A word's only keeps it out of a restore of an earlier backup.
A wipe lifts the marks from before it, but keeps them for a restore that undoes it.
"""

from collections import defaultdict
from math import inf

from backtalk.chain.marks import marks_in
from backtalk.privacy.consent import digest
from backtalk.privacy.fingerprints import fingerprint
from backtalk.privacy.selection import Selection
from backtalk.rules.entry import RoomEntry
from backtalk.rules.rules import Rules

GROUPS = AUTHOR, SPAN, AUTHORS_SPAN, WORD = (
    "erased-author",
    "erased-span",
    "erased-author-span",
    "erased-word",
)
FLOOR = "erased-before"


class Marks:
    """The marks that are in force in a room: its own and its server's. Times are in seconds."""

    def __init__(self, rules: Rules) -> None:
        self.authors = {bytes.fromhex(person): until for person, until in _in_force(rules, AUTHOR).items()}
        """A person's digest -> the time up to which they were erased."""
        self.spans = [(float(since), until) for since, until in _in_force(rules, SPAN).items()]
        self._authors_spans = defaultdict(list)
        for name, until in _in_force(rules, AUTHORS_SPAN).items():
            person, since = name.split()
            self._authors_spans[bytes.fromhex(person)].append((float(since), until))
        self.words = _in_force(rules, WORD)
        """A word's fingerprint -> when it was erased."""
        floor = float(rules.groups[""].get(FLOOR, -inf))
        self.floor = floor if floor >= rules.wiped else -inf
        """The marks up to this time have expired, so nothing from before it may be learned."""

    def author_until(self, author: str) -> float:
        return self.authors.get(digest(author), -inf) if self.authors else -inf

    def spans_of(self, author: str) -> list[tuple[float, float]]:
        """Those in which this author alone was erased."""
        return self._authors_spans.get(digest(author), []) if self._authors_spans else []

    def cover(self, author: str, posted: float) -> bool:
        """Whether a mark bars what an author posted at a time."""
        if posted <= self.author_until(author):
            return True
        spans = self.spans + self.spans_of(author)
        return bool(spans) and any(since <= posted <= until for since, until in spans)


def mark_for(selection: Selection, asked: float) -> dict[str, float]:
    """The fields that mark a selection as erased, if it is of a kind that has any."""
    match selection.criteria:
        case ["author"]:
            return {f"{AUTHOR}:{digest(selection.author).hex()}": asked}
        case ["since"]:
            return {f"{SPAN}:{selection.since}": asked}
        case ["author", "since"]:
            return {f"{AUTHORS_SPAN}:{digest(selection.author).hex()} {selection.since}": asked}
        case ["word"]:
            return {f"{WORD}:{fingerprint(word)}": asked for word in selection.words}
    return {}


async def expire_marks(entry: RoomEntry, expiry: float) -> None:
    """Replace the marks of every kind that were made up to a time with one floor."""
    key, own = entry.chain.keys.erased, entry.rules.groups
    fields = {
        f"{group}:{name}": float(until)
        for group in GROUPS
        for name, until in own[group].items()
        if float(until) <= expiry
    }
    floor = max(fields.values(), default=0)
    async for marks in marks_in(entry.connection, key):
        floor = max([floor, *(one.made / 1000 for one in marks.values() if one.made / 1000 <= expiry)])
    if not floor:
        return
    await entry.amend({FLOOR: max(floor, float(own[""].get(FLOOR, 0))), **dict.fromkeys(fields)})
    async for marks in marks_in(entry.connection, key):
        if expired := [id for id, one in marks.items() if one.made / 1000 <= floor]:
            await entry.connection.call("HDEL", key, *expired)


def _in_force(rules: Rules, group: str) -> dict[str, float]:
    marks = [
        (name, float(until))
        for some in (rules.groups, rules.inherited)
        for name, until in some[group].items()
    ]
    return {name: until for name, until in sorted(marks) if until >= rules.wiped}
