"""A reply as the contents of Discord messages."""

import re
from collections.abc import Iterable

from backtalk.adapter import Reply
from backtalk_adapters.discord.formatting import DiscordRenderer, escaped
from backtalk_adapters.discord.ids import snowflake
from backtalk_adapters.markup.discord import plain_text

LONGEST_MESSAGE = 2_000
MOST_MESSAGES = 10
CUT_SHORT = "That is too long to show in full."
GOES_ON = "… "

_ROOM = LONGEST_MESSAGE - len("||||") - len(f"<@{2**63}> ")
# Escaping can double a piece. A piece is a line, or else as many words as fit, or else part of a word.
_PIECE = re.compile(r".{0,900}(?:\n|\Z)|.{1,900} |.{1,900}")
_LINE_OR_CODE_BLOCK = re.compile(r"(?:.*```(?s:.*?)```)?.*\n?")
_BLOCK_START = re.compile(r"- |> |[0-9]+\. |```")


def render(reply: Reply, *, private: bool) -> list[str]:
    """One content for each message. In a `private` answer, the spoiler needs no cover."""
    text = _formatted(reply) or _contents(reply.text, literal=not reply.generated)
    if reply.generated:  # So that no later part starts like a command.
        text[1:] = [GOES_ON + content for content in text[1:]]
    hidden = [content if private else f"||{content}||" for content in _contents(reply.spoiler, literal=True)]
    if text and hidden and len(joined := f"{text[-1]} {hidden[0]}") <= _ROOM:
        text[-1:], hidden = [joined], hidden[1:]
    contents = text + hidden
    if not contents and reply.files:
        contents = [""]
    if contents and (person := notified(reply)):
        gap = "\n" if reply.markdown and _BLOCK_START.match(contents[0]) else " "
        contents[0] = f"<@{person}>{gap}{contents[0]}"
    return contents if len(contents) <= MOST_MESSAGES else [*contents[: MOST_MESSAGES - 1], CUT_SHORT]


def notified(reply: Reply) -> int | None:
    return snowflake(reply.notify.id) if reply.notify else None


def _formatted(reply: Reply) -> list[str]:
    """The contents with their formatting, unless a line or a code block is too long for one message."""
    pieces = _LINE_OR_CODE_BLOCK.findall(reply.markdown.render(DiscordRenderer())) if reply.markdown else []
    return _packed(pieces) if all(len(piece) <= _ROOM for piece in pieces) else []


def _contents(text: str, *, literal: bool) -> list[str]:
    pieces = _PIECE.findall(plain_text(text))  # An import can bring raw mentions into a chain.
    return _packed(map(escaped, pieces) if literal else pieces)


def _packed(pieces: Iterable[str]) -> list[str]:
    """Join pieces into as few messages as hold them."""
    contents = [""]
    for piece in pieces:
        if len(contents[-1]) + len(piece) > _ROOM:
            contents.append("")
        contents[-1] += piece
    return [content.strip() for content in contents if content.strip()]
