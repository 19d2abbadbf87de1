"""Markdown as the two forms of a Matrix message: HTML, and plain text for clients that show none."""

import html
from collections.abc import Sequence

from backtalk.markdown import Renderer
from backtalk.text.cleaning import printable
from backtalk_adapters.markup.matrix_links import MESSAGE_LINK


class Body(Renderer):
    def spoiler(self, inner: str) -> str:
        """Notifications and bridges show the body, and cannot hide any of it."""
        return "[Spoiler]"


class Html(Renderer):
    def __init__(self, *, links: bool) -> None:
        """With `links`, the address of a message becomes a link."""
        self._links = links

    def text(self, text: str) -> str:
        markup = _escaped(text).replace("\n", "<br>")
        return MESSAGE_LINK.sub(r'<a href="\g<0>">\g<0></a>', markup) if self._links else markup

    def code(self, text: str) -> str:
        return f"<code>{_escaped(text)}</code>"

    def code_block(self, text: str, language: str) -> str:
        attribute = f' class="language-{_escaped(language)}"' if language else ""
        return f"<pre><code{attribute}>{_escaped(text)}</code></pre>"

    def bold(self, inner: str) -> str:
        return f"<strong>{inner}</strong>"

    def italic(self, inner: str) -> str:
        return f"<em>{inner}</em>"

    def strike(self, inner: str) -> str:
        return f"<del>{inner}</del>"

    def spoiler(self, inner: str) -> str:
        return f"<span data-mx-spoiler>{inner}</span>"

    def link(self, label: str, address: str) -> str:
        return f'<a href="{_escaped(address)}">{label or _escaped(address)}</a>'

    def quote(self, inner: str) -> str:
        return f"<blockquote>{inner}</blockquote>"

    def list(self, items: Sequence[str], start: int | None) -> str:
        inner = "".join(f"<li>{item}</li>" for item in items)
        return f"<ul>{inner}</ul>" if start is None else f'<ol start="{start}">{inner}</ol>'

    def gap(self, before: str, after: str) -> str:
        """Paragraphs get no element, since clients put wide margins around one."""
        return "<br><br>" if before == after == "paragraph" else ""


def _escaped(text: str) -> str:
    return html.escape(printable(text))
