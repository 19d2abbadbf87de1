"""A room's text-free notes of what was erased there. They also bar what had not been learned yet."""

from math import inf

from backtalk.privacy.consent import digest
from backtalk.privacy.selection import Selection
from backtalk.rules.rules import Rules

AUTHOR, SPAN, THREAD = "erased-author", "erased-span", "deleted-thread"


class Marks:
    def __init__(self, rules: Rules) -> None:
        self._authors = {author: float(until) for author, until in rules.groups[AUTHOR].items()}
        self._spans = [(float(since), float(until)) for since, until in rules.groups[SPAN].items()]
        self.deleted_threads = rules.groups[THREAD].keys()

    def cover(self, author: str, posted: float) -> bool:
        if self._authors and posted <= self._authors.get(digest(author).hex(), -inf):
            return True
        return bool(self._spans) and any(since <= posted <= until for since, until in self._spans)


def mark_for(selection: Selection, asked: float) -> dict[str, float]:
    """The room's field for an erasure. One by word has none, since that would keep the word."""
    if selection.author:
        return {f"{AUTHOR}:{digest(selection.author).hex()}": asked}
    if selection.thread:
        return {f"{THREAD}:{selection.thread}": asked}
    return {} if selection.since is None else {f"{SPAN}:{selection.since}": asked}


def lifted_by_wipe(rules: Rules) -> list[str]:
    return [f"{group}:{name}" for group in (AUTHOR, SPAN) for name in rules.groups[group]]
