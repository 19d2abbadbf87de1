"""People's names, as they stand in a message's text."""

import re

UNKNOWN = "someone"

_LONGEST = 100
_MARKS = re.compile(r"[<>@`]|\|{2,}")
_LEADING_SIGNS = " !#$%&*+,-./:;=?\\^|~"


def plain_name(name: str) -> str:
    """A name that cannot act as markup. People choose their own, so one could be `!optout` or `<@1>`."""
    return " ".join(_MARKS.sub(" ", name[:_LONGEST]).split()).lstrip(_LEADING_SIGNS) or UNKNOWN
