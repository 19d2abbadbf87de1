"""Markdown as XMPP clients show it (XEP-0393).

That markup has no escapes. But a mark opens a style only at the start of a word, so an invisible character
in front of it keeps it literal.
"""

import re
from collections.abc import Sequence

from backtalk import Renderer
from backtalk_adapters.xmpp.stanzas import WORD_JOINER

FENCE = "```"
OPENING = re.compile(r"(?<!\S)(?=[*_~`](?!\s))|^(?= *>)", re.MULTILINE)
"""The places before what could open a style or a quotation."""
FENCE_LINE = re.compile(f"^(?={FENCE})", re.MULTILINE)


class Styling(Renderer):
    def text(self, text: str) -> str:
        return OPENING.sub(WORD_JOINER, text)

    def code(self, text: str) -> str:
        return self.text(text) if "`" in text else self.between("`", text)

    def code_block(self, text: str, language: str) -> str:
        return f"{FENCE}{language}\n{FENCE_LINE.sub(WORD_JOINER, text)}\n{FENCE}"

    def bold(self, inner: str) -> str:
        return self._styled("*", inner)

    def italic(self, inner: str) -> str:
        return self._styled("_", inner)

    def strike(self, inner: str) -> str:
        return self._styled("~", inner)

    def list(self, items: Sequence[str], start: int | None) -> str:
        """A fence counts only at the start of a line, so an item with one goes below its bullet."""
        lines = []
        for place, item in enumerate(items):
            number = None if start is None else start + place
            if FENCE_LINE.search(item):
                lines += [super().list([""], number), item]
            else:
                lines.append(super().list([item], number))
        return "\n".join(lines)

    def _styled(self, mark: str, inner: str) -> str:
        """Text that holds the mark would end the style early, so it goes without."""
        return inner if mark in inner else self.between(mark, inner)


class Hint(Renderer):
    """What stands in for a message with a spoiler, until someone opens it (XEP-0382)."""

    found_spoiler = False

    def spoiler(self, inner: str) -> str:
        self.found_spoiler = True
        return "[Spoiler]"
