"""A reply as the contents of Discord messages."""

import re
from collections.abc import Iterator

from backtalk.adapter import Reply
from backtalk_adapters.discord.ids import snowflake
from backtalk_adapters.markup.discord import plain_text

LONGEST_MESSAGE = 2_000
MOST_MESSAGES = 10
CUT_SHORT = "That is too long to show in full."
GOES_ON = "… "

_ROOM = LONGEST_MESSAGE - len("||||") - len(f"<@{2**63}> ")
# Escaping can double a piece. A piece is a line, or else as many words as fit, or else part of a word.
_PIECE = re.compile(r".{0,900}(?:\n|\Z)|.{1,900} |.{1,900}")
_MARKUP = re.compile(r"(?P<kept><a?:\w+:[0-9]+>|https?://[^\s<>|\\]+)|[\\*_~`|<\[]|^ *[-#>]", re.MULTILINE)


def render(reply: Reply, *, private: bool) -> list[str]:
    """One content for each message. In a `private` answer, the spoiler needs no cover."""
    text = _contents(reply.text, literal=not reply.generated)
    if reply.generated:  # So that no later part starts like a command.
        text[1:] = [GOES_ON + content for content in text[1:]]
    hidden = [content if private else f"||{content}||" for content in _contents(reply.spoiler, literal=True)]
    if text and hidden and len(joined := f"{text[-1]} {hidden[0]}") <= _ROOM:
        text[-1:], hidden = [joined], hidden[1:]
    contents = text + hidden
    if contents and (person := notified(reply)):
        contents[0] = f"<@{person}> {contents[0]}"
    return contents if len(contents) <= MOST_MESSAGES else [*contents[: MOST_MESSAGES - 1], CUT_SHORT]


def notified(reply: Reply) -> int | None:
    return snowflake(reply.notify.id) if reply.notify else None


def _contents(text: str, *, literal: bool) -> list[str]:
    # An import can bring raw mentions into a chain.
    return [content.strip() for content in _packed(plain_text(text), literal) if content.strip()]


def _packed(text: str, literal: bool) -> Iterator[str]:
    content = ""
    for piece in _PIECE.findall(text):
        shown = _MARKUP.sub(_escaped, piece) if literal else piece
        if len(content) + len(shown) > _ROOM:
            yield content
            content = ""
        content += shown
    yield content


def _escaped(mark: re.Match[str]) -> str:
    return mark["kept"] or f"{mark[0][:-1]}\\{mark[0][-1]}"
