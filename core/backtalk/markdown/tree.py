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
    return _filled(_outline("".join(source)), values)


@lru_cache(maxsize=64)
def _outline(source: str) -> tuple[Node, ...]:
    """A source's tree, with its slots still open. So a command's is much the same every time."""
    from markdown_it.tree import SyntaxTreeNode

    return _children(SyntaxTreeNode(load_parser().parse(source)))


@cache
def load_parser() -> "MarkdownIt":
    """The parser. Importing it takes a moment, which most short commands need not spend."""
    from markdown_it import MarkdownIt

    class Parser(MarkdownIt):
        def normalizeLink(self, url: str) -> str:  # noqa: N802
            return url  # Its slots are still to be filled.

    # Without `text_join`, an escaped bar stays apart from the text around it.
    return Parser("zero").enable(RULES).disable("text_join")


def _children(parent: "SyntaxTreeNode") -> tuple[Node, ...]:
    return _with_spoilers(node for child in parent.children for node in _nodes(child))


def _nodes(parsed: "SyntaxTreeNode") -> Iterator[Node]:
    match parsed.type:
        case "inline":
            yield from _children(parsed)
        case "text" | "text_special":
            for piece in re.split(r"(\|\|)", parsed.content):
                yield BARS if piece == "||" else Node("text", text=piece)
        case "softbreak" | "hardbreak":
            yield Node("text", text="\n")
        case _:
            yield _node(parsed)


def _node(parsed: "SyntaxTreeNode") -> Node:
    match parsed.type:
        case "code_inline":
            return Node("code", text=parsed.content)
        case "fence":
            return Node("code_block", text=parsed.content.removesuffix("\n"), detail=parsed.info)
        case "link":
            return Node("link", _children(parsed), detail=str(parsed.attrs["href"]))
        case "heading":
            return Node("paragraph", (Node("bold", _children(parsed)),))
        case "bullet_list":
            return Node("list", _children(parsed))
        case "ordered_list":
            return Node("list", _children(parsed), detail=str(parsed.attrs.get("start", 1)))
    return Node(CONTAINERS[parsed.type], _children(parsed))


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
            shown.append(Node("spoiler", tuple(hidden)))
            hidden = None
    return tuple(shown if hidden is None else [*shown, Node("text", text="||"), *hidden])


def _filled(outline: Iterable[Node], values: Sequence[str]) -> tuple[Node, ...]:
    """An outline with the values in its slots."""
    nodes: list[Node] = []
    for kind, children, text, detail in outline:
        children = children and _filled(children, values)
        nodes += _checked(Node(kind, children, _with_values(text, values), _with_values(detail, values)))
    return _merged(nodes)


def _with_values(text: str, values: Sequence[str]) -> str:
    return text and SLOT.sub(lambda slot: values[int(slot[1])], text)


def _checked(node: Node) -> tuple[Node, ...]:
    """What is fit to show of a node, now that its values are known."""
    match node.kind:
        case "bold" | "italic" | "strike" | "code" | "spoiler":  # Marks around mere spaces would show.
            inside = node.children or (Node("text", text=node.text),)
            if all(one.kind == "text" and not one.text.strip() for one in inside):
                return inside
        case "link" if not LINKABLE.match(node.detail):  # It leads to neither a page nor an address.
            return node.children
        case "link":
            return (node._replace(detail=quote(node.detail, safe="%/:?#@!$&+,;=", errors="replace")),)
        case "code_block":
            language = node.detail.strip()
            return (node._replace(detail=language if LANGUAGE.fullmatch(language) else ""),)
    return (node,)


def _merged(nodes: Iterable[Node]) -> tuple[Node, ...]:
    """Join neighbouring texts, so that a renderer that escapes them sees each whole."""
    merged: list[Node] = []
    for is_text, run in groupby(nodes, lambda node: node.kind == "text"):
        if not is_text:
            merged += run
        elif text := "".join([node.text for node in run]):
            merged.append(Node("text", text=text))
    return tuple(merged)
