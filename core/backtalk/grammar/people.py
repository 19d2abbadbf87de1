"""Working out whom a typed mention, id or name stands for."""

from collections.abc import Iterable

from backtalk.errors import UsageError
from backtalk.events import User
from backtalk.text.tokens import fold


def named_first(text: str, people: Iterable[User]) -> tuple[User, str] | None:
    """The person whose id or name the text begins with, and the rest of the text.

    Names can hold spaces, so the longest one wins. An exact id beats a name, which anyone can take.
    """
    words = text.split()
    ranks: dict[tuple[int, bool], dict[str, User]] = {}
    for person in people:
        for label in {person.id, person.name} - {""}:
            length = len(label.split())
            typed = " ".join(words[:length])
            if fold(" ".join(label.split())) in (fold(typed), fold(typed.removeprefix("@").rstrip(":,"))):
                ranks.setdefault((length, typed == person.id), {}).setdefault(person.id, person)
    if not ranks:
        return None
    best = max(ranks)
    if len(ranks[best]) > 1:
        raise UsageError("Several people go by that name: mention the one you mean, or give their id.")
    [person] = ranks[best].values()
    return person, " ".join(words[best[0] :])
