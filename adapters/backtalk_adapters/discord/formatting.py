"""Writing Discord's dialect of Markdown, and keeping text from being read as it."""

import re
from urllib.parse import unquote

from backtalk.markdown import Renderer
from backtalk.text.cleaning import printable
from backtalk_adapters.markup.discord import plain_text

ZERO_WIDTH_SPACE = "\u200b"

_MARKUP = re.compile(r"(?P<kept><a?:\w+:[0-9]+>|https?://[^\s<>|\\`*]+)|[\\*_~`|<\[]|^ *[-#>]", re.MULTILINE)
_LIST_NUMBER = re.compile(r"^( *[0-9]+)\.(?= )", re.MULTILINE)
_BETWEEN_BACKTICKS = re.compile(r"(?<=`)(?=`)")


def escaped(text: str) -> str:
    """Text that Discord shows as it is. Addresses and custom emoji still work."""
    return _MARKUP.sub(lambda mark: mark["kept"] or f"{mark[0][:-1]}\\{mark[0][-1]}", text)


class DiscordRenderer(Renderer):
    def text(self, text: str) -> str:
        return _LIST_NUMBER.sub(r"\1\\.", escaped(plain_text(printable(text))))

    def code(self, text: str) -> str:
        code = _as_code(text)
        if "`" not in code:
            return self.between("`", code)
        lines = (re.sub(r"^(?=`)|(?<=`)$", ZERO_WIDTH_SPACE, line.strip()) for line in code.split("\n"))
        return self.between("``", "\n".join(lines))

    def code_block(self, text: str, language: str) -> str:
        return f"```{language}\n{_as_code(text)}\n```"

    def bold(self, inner: str) -> str:
        return self.between("**", inner)

    def italic(self, inner: str) -> str:
        return self.between("*", inner)

    def strike(self, inner: str) -> str:
        return self.between("~~", inner)

    def link(self, label: str, address: str) -> str:
        """Discord gives a label only to a web address, and only if the label is one line with no address."""
        if unquote(label.replace("\\", "")) in ("", unquote(address)):
            return escaped(address)
        if address.lower().startswith("http") and not re.search(r"://|[\n\]]", label):
            return f"[{label}](<{address}>)"
        return f"{label} ({escaped(address)})"


def _as_code(text: str) -> str:
    """A backslash escapes nothing in code, so backticks are kept apart, or they would end it."""
    return _BETWEEN_BACKTICKS.sub(ZERO_WIDTH_SPACE, printable(text))
