"""Markdown for a pipe, and for a terminal."""

from backtalk import Renderer
from backtalk.text.cleaning import printable


class Plain(Renderer):
    """Plain text with no control characters."""

    def text(self, text: str) -> str:
        return printable(text)

    def code(self, text: str) -> str:
        return printable(text)

    def code_block(self, text: str, language: str) -> str:
        return self.code(text)


class Styled(Plain):
    """The same with ANSI styles."""

    def code(self, text: str) -> str:
        return f"\x1b[36m{printable(text)}\x1b[39m"

    def bold(self, inner: str) -> str:
        return f"\x1b[1m{inner}\x1b[22m"

    def italic(self, inner: str) -> str:
        return f"\x1b[3m{inner}\x1b[23m"

    def strike(self, inner: str) -> str:
        return f"\x1b[9m{inner}\x1b[29m"
