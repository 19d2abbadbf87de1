"""Making a `Reply` of what a plugin says, in a form that the platform can show."""

from collections.abc import Iterable
from numbers import Number
from typing import Any

from backtalk.adapter import Adapter, Reply
from backtalk.commands.choices import KEYCAPS, shown
from backtalk.errors import BacktalkError
from backtalk.events import Channel
from backtalk.files import File
from backtalk.markdown import Markdown
from backtalk.markdown.source import plain_text

Content = str | Markdown | File | float
MOST_FILES = 10


def compose(channel: Channel, content: Content, files: Iterable[File] = (), **fields: Any) -> Reply:
    """A reply with these `fields`. If it has Markdown, `fitted` fills in its text."""
    if isinstance(content, File):
        return compose(channel, "", (content, *files), **fields)
    if not isinstance(content, str | Markdown | Number):
        raise TypeError(f"An answer is a str, Markdown, File or number, and not {type(content).__name__}.")
    text, markdown = ("", content) if isinstance(content, Markdown) else (str(content), None)
    reply = Reply(channel=channel, text=text, markdown=markdown, files=tuple(files), **fields)
    if len(reply.files) > MOST_FILES:
        raise BacktalkError(f"I can send at most {MOST_FILES} files at once.")
    return reply


async def fitted(reply: Reply, adapter: Adapter) -> Reply:
    """The reply as it is sent: with its plain text, and words in place of what the adapter cannot show."""
    reply = _in_words(reply, adapter)
    return reply.model_copy(update={"text": await plain_text(reply.markdown)}) if reply.markdown else reply


def _in_words(reply: Reply, adapter: Adapter) -> Reply:
    if reply.files and not adapter.sends_files:
        names = ", ".join(file.name for file in reply.files)
        reply = _with_lines(reply, [f"I cannot send files here, so I left out {names}."], files=())
    if not reply.choices:
        return reply
    labels = tuple(map(shown, reply.choices))
    match adapter.choosing:
        case "reactions":
            lines = [f"{keycap} {label}" for keycap, label in zip(KEYCAPS, labels, strict=False)]
        case "numbers":
            lines = [f"{number}. {label}" for number, label in enumerate(labels, 1)]
            lines.append("Type a number to choose, or 0 to take that back.")
        case "buttons":
            return reply.model_copy(update={"choices": labels})
    return _with_lines(reply, lines, choices=labels)


def _with_lines(reply: Reply, lines: list[str], **changes: Any) -> Reply:
    more = "\n".join(lines)
    markdown = reply.markdown + "\n\n" + more if reply.markdown else None
    text = f"{reply.text}\n{more}".lstrip("\n")
    return reply.model_copy(update={"text": text, "markdown": markdown} | changes)
