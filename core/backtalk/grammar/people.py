"""Working out whom a typed mention, id or name stands for."""

from collections.abc import Iterable
from functools import cache

from backtalk.errors import UsageError
from backtalk.events import User
from backtalk.text.tokens import fold

LONGEST_LABEL = 600
"""No id or name is longer, and folding a pile of accents takes quadratic time."""


def named_first(text: str, people: Iterable[User]) -> tuple[User, str] | None:
    """The person whose id or name the text begins with, and the rest of the text.

    Names can hold spaces, so the longest one wins. An exact id beats a name, which anyone can take.
    """
    words = text.split()

    @cache
    def opening(length: int) -> tuple[str, set[str]]:
        """So many of the words, and the folded labels that they may stand for."""
        typed = " ".join(words[:length])
        forms = (typed, typed.removeprefix("@").rstrip(":,")) if len(typed) <= LONGEST_LABEL else ()
        return typed, set(map(fold, forms))

    ranks: dict[tuple[int, bool], dict[str, User]] = {}
    for person in people:
        for label in map(str.split, {person.id, person.name} - {""}):
            typed, forms = opening(len(label))
            if forms and fold(" ".join(label)) in forms:
                ranks.setdefault((len(label), typed == person.id), {}).setdefault(person.id, person)
    if not ranks:
        return None
    best = max(ranks)
    if len(ranks[best]) > 1:
        raise UsageError("Several people go by that name: mention the one you mean, or give their id.")
    [person] = ranks[best].values()
    return person, " ".join(words[best[0] :])
