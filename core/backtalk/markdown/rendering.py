"""Writing parsed Markdown out."""

import re
from collections.abc import Sequence
from urllib.parse import unquote

from backtalk.markdown.tree import Node

TRIMMED_LINE = re.compile(r"\S(?:.*\S)?")


class Renderer:
    """It writes plain text. An adapter overrides what its platform can show.

    `text`, `code` and `code_block` are given raw text, which they must keep from becoming markup.
    The other methods are given what has been rendered already.
    """

    def text(self, text: str) -> str:
        return text

    def code(self, text: str) -> str:
        return text

    def code_block(self, text: str, language: str) -> str:
        """`language` is empty, or one harmless word."""
        return text

    def bold(self, inner: str) -> str:
        return inner

    def italic(self, inner: str) -> str:
        return inner

    def strike(self, inner: str) -> str:
        return self.between("~", inner)

    def spoiler(self, inner: str) -> str:
        return self.between("||", inner)

    def link(self, label: str, address: str) -> str:
        """`address` is percent-encoded, so it has no spaces, brackets or quotation marks."""
        return address if unquote(label) in ("", unquote(address)) else f"{label} ({address})"

    def paragraph(self, inner: str) -> str:
        return inner

    def quote(self, inner: str) -> str:
        return "> " + inner.replace("\n", "\n> ")

    def list(self, items: Sequence[str], start: int | None) -> str:
        """`start` is the first item's number, or None for bullets."""
        marks = ["- " if start is None else f"{start + place}. " for place in range(len(items))]
        return "\n".join(
            mark + item.replace("\n", "\n" + " " * len(mark)) for mark, item in zip(marks, items, strict=True)
        )

    def gap(self, before: str, after: str) -> str:
        """What stands between two blocks, each a `paragraph`, `quote`, `code_block` or `list`."""
        return "\n\n" if before in (after, "quote") else "\n"

    @staticmethod
    def between(mark: str, inner: str) -> str:
        """Put a mark on both sides of each line, inside its spaces, as chat markup wants it."""
        return TRIMMED_LINE.sub(lambda line: f"{mark}{line[0]}{mark}", inner)

    def blocks(self, nodes: Sequence[Node]) -> str:
        return "".join(
            (self.gap(nodes[place - 1].kind, node.kind) if place else "") + self._node(node)
            for place, node in enumerate(nodes)
        )

    def _node(self, node: Node) -> str:
        match node.kind:
            case "text":
                return self.text(node.text)
            case "code":
                return self.code(node.text)
            case "code_block":
                return self.code_block(node.text, node.detail)
            case "quote":
                return self.quote(self.blocks(node.children))
            case "list":
                items = [self.blocks(item.children) for item in node.children]
                return self.list(items, int(node.detail) if node.detail else None)
        inner = "".join(map(self._node, node.children))
        return self.link(inner, node.detail) if node.kind == "link" else str(getattr(self, node.kind)(inner))
