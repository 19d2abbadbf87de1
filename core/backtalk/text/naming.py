"""Spotting the bot's own name in a message, and taking it out."""

import re
from collections.abc import Sequence
from functools import lru_cache


def without_name(text: str, names: Sequence[str], *, anywhere: bool) -> str:
    """The text without a name at its start or end, or `anywhere` if the bot is known to be mentioned."""
    lowered = text.lower()
    for name in names:
        if name and name.lower() in lowered:
            text = _pattern(name, anywhere).sub("", text).strip()
    return text


@lru_cache(maxsize=1024)
def _pattern(name: str, anywhere: bool) -> re.Pattern[str]:
    # Only ASCII letters make it part of a longer word: Japanese runs straight on from a name.
    called = rf"(?<![a-z0-9_./-])@?{re.escape(name)}(?![a-z0-9_]|['’./-][a-z0-9])"
    last = "" if anywhere else r"(?=\W*$)"
    return re.compile(rf"^{called}(?:[,:;.?、]|!(?!\w))*|[,、]? ?{called}{last}", re.IGNORECASE)
