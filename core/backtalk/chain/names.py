"""Digests of names. They are kept after an author's messages go, so that the bot still avoids the name."""

from zlib import crc32

from backtalk.text.wordlist import plain_form

LONGEST_NAME = 48
"""Nobody is called by a longer one."""
MOST_FORMER_NAMES = 10_000

name_digest = crc32
"""What stands for a name in its plain form. It is part of the stored format."""


def digests_of(label: str) -> list[int]:
    """The digest of an id or a name, and of its first two words and a space if it has several."""
    words = plain_form(label).encode().split() if len(label) <= LONGEST_NAME else []
    forms = [b" ".join(words), b"%b " % b" ".join(words[:2])]
    return list(map(name_digest, forms[: len(words)]))
