"""The HTML of a Matrix message as plain text."""

import html
import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import NamedTuple

from backtalk.events import User
from backtalk_adapters.markup.matrix_links import target
from backtalk_adapters.markup.names import plain_name

# A scan and not a parser: on crafted input of an event's size, `html.parser` takes 20 seconds or raises,
# and tree builders multiply the nodes. No part of this pattern runs past the next `<`, so it is linear.
_TAG = re.compile(r"""<(/?)([a-zA-Z][a-zA-Z0-9-]*+)((?:"[^"<]*+"|'[^'<]*+'|[^<>])*+)>|<!--[^<]*?-->""")
_ATTRIBUTE = re.compile(r"""([\w-]++)(?:\s*+=\s*+("[^"]*+"|'[^']*+'|\S*+))?""")
_OVERLONG_REFERENCE = re.compile(r"&#[0-9]{9,};?")
_ROOM = re.compile(r"[!#][\w.:=+-]+")
_SPACES = re.compile(r"[ \t\r\n]+")
_BLOCKS = {"br", "p", "div", "hr", "li", "ul", "ol", "tr", "table", "caption", "details", "summary"}
_BLOCKS |= {"blockquote", "pre", "h1", "h2", "h3", "h4", "h5", "h6"}


class Plain(NamedTuple):
    text: str
    """In the form that `Message.text` asks for."""
    mentions: tuple[User, ...] = ()
    """The people whose pills are in the text, in order, each with the name that stands there."""


def from_html(markup: str) -> Plain:
    return _render(list(_spans(markup)))


@dataclass
class _Span:
    """A stretch of text that is marked as a whole. Inside one, other marks are not needed."""

    kind: str = "text"
    target: str = ""
    """The user or room of a pill."""
    parts: list[str] = field(default_factory=list)


def _spans(markup: str) -> Iterator[_Span]:
    span, closer, depth, position = _Span(), "", 0, 0
    for tag in _TAG.finditer(markup):
        span.parts.append(_text(markup[position : tag.start()], span))
        position = tag.end()
        closing, name = tag[1], (tag[2] or "").lower()
        attributes = {key.lower(): value.strip("\"'") for key, value in _ATTRIBUTE.findall(tag[3] or "")}
        if depth and name == closer:
            depth += -1 if closing else 1
            if not depth:
                yield span
                span = _Span()
                continue
        elif not closing and (opened := _opened_by(name, attributes)):
            if not depth:
                yield span
                span, closer, depth = opened, name, 1
                continue
            if span.kind in ("code", "pill", "room") and opened.kind == "spoiler":
                span.kind = "spoiler"
        span.parts.append(_stand_in(name, attributes))
    span.parts.append(_text(markup[position:], span))
    yield span


def _opened_by(name: str, attributes: dict[str, str]) -> _Span | None:
    if "data-mx-spoiler" in attributes:
        return _Span("spoiler")
    if name in ("mx-reply", "blockquote", "pre", "code"):
        return _Span(name)
    id, to_message = target(attributes.get("href", "") if name == "a" else "")
    if id.startswith("@"):
        return _Span("pill", id)
    return _Span("room", id) if _ROOM.fullmatch(id) and not to_message else None


def _stand_in(name: str, attributes: dict[str, str]) -> str:
    if name == "img" and "data-mx-emoticon" in attributes:
        shortcode = _unescape(attributes.get("alt") or attributes.get("title", "")).strip(":")
        return f":{shortcode}:" if shortcode else ""
    if name in _BLOCKS:
        return "\n"
    return " " if name in ("td", "th") else ""


def _unescape(text: str) -> str:
    return html.unescape(_OVERLONG_REFERENCE.sub("", text))


def _text(markup: str, span: _Span) -> str:
    return _unescape(markup if span.kind == "pre" else _SPACES.sub(" ", markup))


def _render(spans: list[_Span]) -> Plain:
    kinds = {span.kind for span in spans}
    pieces, mentions = [], {}
    for span in spans:
        text = "".join(span.parts)
        if span.kind != "pre":
            text = re.sub(" {2,}", " ", text)
        # Marks that someone typed must not pair up with the ones added here and expose what those enclose.
        if "spoiler" in kinds:
            text = re.sub(r"\|{2,}", "|", text)
        if "pre" in kinds:
            text = re.sub(r"`{3,}", "`", text)
        if span.kind == "pill":
            text = plain_name(text)
            mentions[span.target] = User(id=span.target, name=text)
        if span.kind == "room" and "://" not in text and not span.target.startswith(f"{text}:"):
            text = span.target  # As Element writes it. Some clients put a title, which rooms can share.
        pieces.append(_marked(span.kind, text))
    lines = (line.strip() for line in "".join(pieces).split("\n"))
    return Plain("\n".join(filter(None, lines)), tuple(mentions.values()))


def _marked(kind: str, text: str) -> str:
    if kind in ("text", "pill", "room") or not text.strip():
        return text
    match kind:
        case "spoiler":
            return f"||{text}||"
        case "code":
            return f"`{text}`"
        case "pre":
            return f"\n```\n{text}\n```\n"
        case "blockquote":
            return "\n" + "".join(f"> {line.strip()}\n" for line in text.split("\n") if line.strip())
    return ""
