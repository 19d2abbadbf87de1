"""Parsing Markdown into a small tree.

The parser sees only a numbered slot where a value goes, so no value can become markup.
"""

import re
from collections.abc import Iterable, Iterator, Sequence
from functools import cache, lru_cache
from itertools import groupby
from typing import TYPE_CHECKING, Literal, NamedTuple
from urllib.parse import quote

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.tree import SyntaxTreeNode

Kind = Literal[
    "paragraph", "quote", "code_block", "list", "item",
    "text", "bold", "italic", "strike", "code", "spoiler", "link",
]  # fmt: skip

RULES = "list fence blockquote heading newline escape backticks emphasis strikethrough link autolink".split()
CONTAINERS: dict[str, Kind] = {
    "paragraph": "paragraph",
    "blockquote": "quote",
    "list_item": "item",
    "strong": "bold",
    "em": "italic",
    "s": "strike",
}

# Unicode sets these two characters aside for a program's own use.
SLOT_MARKS = re.compile("[\ufdd0\ufdd1]")
SLOT = re.compile("\ufdd0([0-9]+)\ufdd1")
LINKABLE = re.compile(r"(https?://|mailto:|xmpp:|matrix:)", re.IGNORECASE)
LANGUAGE = re.compile(r"[\w+#-]*", re.ASCII)


class Part(NamedTuple):
    text: str
    is_markup: bool


class Node(NamedTuple):
    kind: Kind
    children: tuple["Node", ...] = ()
    text: str = ""
    detail: str = ""
    """A link's address, a code block's language, or a numbered list's first number."""


BARS = Node("spoiler")
"""A `||` that has yet to be paired."""


def parse(parts: Iterable[Part]) -> tuple[Node, ...]:
    source: list[str] = []
    values: list[str] = []
    for text, is_markup in parts:
        if is_markup:
            source.append(SLOT_MARKS.sub("", text))
        else:
            source.append(f"\ufdd0{len(values)}\ufdd1")
            values.append(text)
    return _Builder(values).children(_syntax("".join(source)))


@lru_cache(maxsize=64)
def _syntax(source: str) -> "SyntaxTreeNode":
    """The source holds no values, so a command's is much the same every time."""
    from markdown_it.tree import SyntaxTreeNode

    return SyntaxTreeNode(load_parser().parse(source))


@cache
def load_parser() -> "MarkdownIt":
    """The parser. Importing it takes a moment, which most short commands need not spend."""
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def normalizeLink(self, url: str) -> str:  # noqa: N802
            return url  # Its slots are still to be filled.

    # Without `text_join`, an escaped bar stays apart from the text around it.
    return Parser("zero").enable(RULES).disable("text_join")


class _Builder:
    def __init__(self, values: Sequence[str]) -> None:
        self._values = values

    def children(self, parent: "SyntaxTreeNode") -> tuple[Node, ...]:
        return _with_spoilers(node for child in parent.children for node in self._nodes(child))

    def _nodes(self, parsed: "SyntaxTreeNode") -> Iterator[Node]:
        match parsed.type:
            case "inline":
                yield from self.children(parsed)
            case "text" | "text_special":
                for piece in re.split(r"(\|\|)", parsed.content):
                    yield BARS if piece == "||" else Node("text", text=self._filled(piece))
            case "softbreak" | "hardbreak":
                yield Node("text", text="\n")
            case "link":
                yield from self._link(parsed)
            case _:
                yield from _unless_blank(self._node(parsed))

    def _node(self, parsed: "SyntaxTreeNode") -> Node:
        match parsed.type:
            case "code_inline":
                return Node("code", text=self._filled(parsed.content))
            case "fence":
                language = self._filled(parsed.info).strip()
                code = self._filled(parsed.content.removesuffix("\n"))
                return Node("code_block", text=code, detail=language if LANGUAGE.fullmatch(language) else "")
            case "heading":
                return Node("paragraph", (Node("bold", self.children(parsed)),))
            case "bullet_list":
                return Node("list", self.children(parsed))
            case "ordered_list":
                return Node("list", self.children(parsed), detail=str(parsed.attrs.get("start", 1)))
        return Node(CONTAINERS[parsed.type], self.children(parsed))

    def _link(self, parsed: "SyntaxTreeNode") -> tuple[Node, ...]:
        """A link to anything but a page or an address is only its label."""
        address, label = self._filled(str(parsed.attrs["href"])), self.children(parsed)
        if not LINKABLE.match(address):
            return label
        return (Node("link", label, detail=quote(address, safe="%/:?#@!$&+,;=", errors="replace")),)

    def _filled(self, text: str) -> str:
        return SLOT.sub(lambda slot: self._values[int(slot[1])], text)


def _unless_blank(node: Node) -> tuple[Node, ...]:
    """A style around nothing but spaces is left out, since its marks would show."""
    inside = node.children or (Node("text", text=node.text),)
    is_blank = all(one.kind == "text" and not one.text.strip() for one in inside)
    return inside if is_blank and node.kind in ("bold", "italic", "strike", "code", "spoiler") else (node,)


def _with_spoilers(nodes: Iterable[Node]) -> tuple[Node, ...]:
    """Make a spoiler of what stands between each pair of `||`."""
    shown: list[Node] = []
    hidden: list[Node] | None = None
    for node in nodes:
        if node is not BARS:
            (shown if hidden is None else hidden).append(node)
        elif hidden is None:
            hidden = []
        else:
            shown += _unless_blank(Node("spoiler", _merged(hidden)))
            hidden = None
    return _merged(shown if hidden is None else [*shown, Node("text", text="||"), *hidden])


def _merged(nodes: Iterable[Node]) -> tuple[Node, ...]:
    """Join neighbouring texts, so that a renderer that escapes them sees each whole."""
    merged: list[Node] = []
    for is_text, run in groupby(nodes, lambda node: node.kind == "text"):
        if not is_text:
            merged += run
        elif text := "".join(node.text for node in run):
            merged.append(Node("text", text=text))
    return tuple(merged)
