"""Backtalk's replies as Matrix content. Nothing here does I/O."""

import json

from backtalk.adapter import Reply
from backtalk.files import File
from backtalk.text.cleaning import printable
from backtalk_adapters.markup.matrix import AUTOMATED
from backtalk_adapters.markup.matrix_links import link
from backtalk_adapters.markup.names import plain_name
from backtalk_adapters.matrix.formatting import Body, Html
from backtalk_adapters.matrix.homeserver import Json

LARGEST_CONTENT = 45_000
"""In bytes. An event holds 65,536, and encryption adds a third."""


def to_content(reply: Reply, replacing: str = "", *, bridged: bool) -> Json:
    """A message. If it would not fit in an event it loses its formatting, and is then cut short."""
    html, spoiler = Html(links=not reply.generated), printable(reply.spoiler)
    text = printable(reply.markdown.render(Body()) if reply.markdown else reply.text)
    formatted = reply.markdown.render(html) if reply.markdown else ""
    # Bridges drop notices, and the default push rules silence them, whomever they mention.
    kind: Json = (
        {"msgtype": "m.text", AUTOMATED: True} if bridged or reply.notify else {"msgtype": "m.notice"}
    )
    while True:
        content = kind | _message(reply, text, formatted, spoiler)
        if replacing:  # An edit notifies nobody a second time.
            content |= {"body": f"* {content['body']}", "m.mentions": {}, "m.new_content": dict(content)}
        if len(json.dumps(content)) <= LARGEST_CONTENT:
            break
        if formatted:
            formatted = ""
        elif len(text) > len(spoiler):
            text = _shortened(text)
        else:
            spoiler = _shortened(spoiler)
    if replacing:
        return content | {"m.relates_to": {"rel_type": "m.replace", "event_id": replacing}}
    return content | _placement(reply)


def to_file_content(reply: Reply, file: File, upload: Json) -> Json:
    """A message that holds one file. `upload` is the fields that point to it."""
    described = {
        "msgtype": "m.image" if file.is_image else "m.file",
        "body": file.name,
        "filename": file.name,
        "info": {"mimetype": file.type, "size": len(file.data)},
    }
    return described | upload | {AUTOMATED: True, "m.mentions": {}} | _placement(reply)


def _message(reply: Reply, text: str, formatted: str, spoiler: str) -> Json:
    # Without an empty `m.mentions`, `@room` and people's names in the body would notify them.
    content: Json = {"m.mentions": {}}
    html, literal = Html(links=not reply.generated), Html(links=False)
    body, markup = text, formatted or html.text(text)
    if person := reply.notify:
        content["m.mentions"] = {"user_ids": [person.id]}
        name = plain_name(printable(str(person)))
        body, markup = f"{name}: {body}", f"{html.link(literal.text(name), link(person.id))}: {markup}"
    if spoiler:
        body += " [Spoiler]"
        markup += f" {html.spoiler(html.text(spoiler))}"
    if markup != literal.text(body):
        content |= {"format": "org.matrix.custom.html", "formatted_body": markup}
    return content | {"body": body}


def _placement(reply: Reply) -> Json:
    thread = reply.channel.thread
    relation: Json = {"m.in_reply_to": {"event_id": reply.to or thread}} if reply.to or thread else {}
    if thread:
        relation |= {"rel_type": "m.thread", "event_id": thread, "is_falling_back": not reply.to}
    return {"m.relates_to": relation} if relation else {}


def _shortened(text: str) -> str:
    return text[: len(text) * 7 // 8] + "…"
