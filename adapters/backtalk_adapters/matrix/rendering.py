"""Backtalk's replies as Matrix content. Nothing here does I/O."""

import html
import json

from backtalk.adapter import Reply
from backtalk.text.cleaning import printable
from backtalk_adapters.markup.matrix import AUTOMATED
from backtalk_adapters.markup.matrix_links import MESSAGE_LINK, link
from backtalk_adapters.markup.names import plain_name
from backtalk_adapters.matrix.homeserver import Json

LARGEST_CONTENT = 45_000
"""In bytes. An event holds 65,536, and encryption adds a third."""


def to_content(reply: Reply, replacing: str = "", *, bridged: bool) -> Json:
    """A message, cut short if it would not fit in an event."""
    text, spoiler = printable(reply.text), printable(reply.spoiler)
    # Bridges drop notices, and the default push rules silence them, whomever they mention.
    kind: Json = (
        {"msgtype": "m.text", AUTOMATED: True} if bridged or reply.notify else {"msgtype": "m.notice"}
    )
    while True:
        content = kind | _message(reply, text, spoiler)
        if replacing:  # An edit notifies nobody a second time.
            content |= {"body": f"* {content['body']}", "m.mentions": {}, "m.new_content": dict(content)}
        if len(json.dumps(content)) <= LARGEST_CONTENT:
            break
        if len(text) > len(spoiler):
            text = _shortened(text)
        else:
            spoiler = _shortened(spoiler)
    relation = {"rel_type": "m.replace", "event_id": replacing} if replacing else _placement(reply)
    return content | {"m.relates_to": relation} if relation else content


def _message(reply: Reply, text: str, spoiler: str) -> Json:
    # Without an empty `m.mentions`, `@room` and people's names in the body would notify them.
    content: Json = {"m.mentions": {}}
    body, markup = text, _as_html(text, links=not reply.generated)
    if person := reply.notify:
        content["m.mentions"] = {"user_ids": [person.id]}
        name = plain_name(printable(str(person)))
        body, markup = f"{name}: {body}", f'<a href="{link(person.id)}">{html.escape(name)}</a>: {markup}'
    if spoiler:
        body += " [Spoiler]"
        markup += f" <span data-mx-spoiler>{_as_html(spoiler, links=not reply.generated)}</span>"
    if markup != _as_html(body, links=False):
        content |= {"format": "org.matrix.custom.html", "formatted_body": markup}
    return content | {"body": body}


def _placement(reply: Reply) -> Json:
    thread = reply.channel.thread
    relation: Json = {"m.in_reply_to": {"event_id": reply.to or thread}} if reply.to or thread else {}
    if thread:
        relation |= {"rel_type": "m.thread", "event_id": thread, "is_falling_back": not reply.to}
    return relation


def _as_html(text: str, *, links: bool) -> str:
    markup = html.escape(text).replace("\n", "<br>")
    return MESSAGE_LINK.sub(r'<a href="\g<0>">\g<0></a>', markup) if links else markup


def _shortened(text: str) -> str:
    return text[: len(text) * 7 // 8] + "…"
