"""What a book in plain text needs before it is learned."""

import re

from backtalk.text.prefixes import is_command
from backtalk_adapters.archives.wrapping import ends_sentence

_GUTENBERG = r"(?:THE |THIS )?(?:COPYRIGHTED )?PROJECT GUTENBERG"
START = re.compile(rf"^\*{{3}} ?START OF {_GUTENBERG}", re.IGNORECASE | re.MULTILINE)
"""The line that ends Project Gutenberg's preamble."""
_END = re.compile(rf"(?:\*{{3}} ?)?END OF {_GUTENBERG}", re.IGNORECASE)

_OPENS_SPEECH = r"-(?=[^\W\d_]|[¿¡«“\"'])"
_DIALOGUE = re.compile(rf"(?:^|[.!?…:] ){_OPENS_SPEECH}")
_DASH = re.compile(rf"(?<!\S){_OPENS_SPEECH}|(?<=[^\s-])-(?=[\s.,;:]|$)")
_NARRATION = re.compile(r"-[^\sa-z].* -\w")
_OPENING_SIGNS = re.compile(r"^\W+")


class GutenbergBody:
    """Follows the lines of a Project Gutenberg file, to tell the book from the licence around it."""

    def __init__(self) -> None:
        self._inside = self._in_title = False

    def holds(self, line: str) -> bool:
        """Whether the next line is part of the book. The title on the START line may run over."""
        if self._in_title or START.match(line):
            self._inside, self._in_title = True, bool(line) and not line.endswith("*")
            return False
        self._inside = self._inside and not _END.match(line)
        return self._inside


def body_of(opening: str) -> str:
    """As much of a Project Gutenberg book as the start of its file holds."""
    return "\n".join(filter(GutenbergBody().holds, map(str.strip, opening.split("\n"))))


def typeset(passage: str, *, in_book: bool) -> str:
    """A passage with its dialogue dashes as a printer would set them, since `-Hola` is a command in chat.

    The bot never learns or says a command. So in a book, other signs that would make one are dropped.
    """
    if "-" in passage and _DIALOGUE.search(passage) and (in_book or _reads_as_prose(passage)):
        passage = _DASH.sub("—", passage)
    return _OPENING_SIGNS.sub("", passage) if in_book and is_command(passage, "!") else passage


def _reads_as_prose(line: str) -> bool:
    return ends_sentence(line) or line.endswith((":", ",", ";")) or bool(_NARRATION.match(line))
