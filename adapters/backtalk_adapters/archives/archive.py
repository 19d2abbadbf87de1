"""What every reader returns, and how it refuses."""

from collections.abc import Callable, Iterator
from enum import StrEnum
from typing import Annotated, NamedTuple

from pydantic import ConfigDict, Field, ValidationError

from backtalk.errors import BacktalkError
from backtalk.events import Channel, Frozen, Message

RECORD_LIMIT = 1_000_000
"""The most characters in one record. The largest that a platform allows is Matrix's 65,536 bytes."""
OVERSIZED = f"is over the limit of {RECORD_LIMIT:,} characters for one record"
NO_CONTENT_INTENT = (
    "A Discord export has only blank messages. If a bot's token made it, turn on that bot's Message Content "
    "Intent in Discord's developer portal, and export again."
)


class Skipped(StrEnum):
    """Why a reader passed over a record."""

    BOT = "from a bot"
    SYSTEM = "system message"
    DIRECT = "direct message"
    PRIVATE = "not public"
    ACTION = "action"
    COMMAND = "command"
    FORWARDED = "forwarded"
    BOOST = "boost"
    CONTENT_WARNING = "behind a content warning"
    UNREADABLE_EDIT = "edited, and the export lacks the new text"
    GARBLED = "in another encoding, or cut short"
    NO_TEXT = "no text"
    DELETED = "deleted"
    ENCRYPTED = "not decryptable"
    RETWEET = "retweet"
    OTHER_VERSION = "another version of an edited message"


Item = Message | Skipped | None
"""`None` says that everything received so far has been read: the next item may be a long time coming."""


class Archive(NamedTuple):
    """The history of one channel in a file, ready to be read once."""

    read: Callable[[Channel], Iterator[Item]]
    """Yields its records as if they had been posted in the given channel."""
    channel: Channel | None = None
    """The channel that it was exported from, if it says."""
    caveat: str = ""
    """What the format cannot tell."""
    if_blank: str = ""
    """The likely cause, if it has messages and none of them has text."""


class UnknownFormatError(BacktalkError):
    """The file is not chat history in any format known here. Within a folder or zip it is left out."""


class WrongExportError(UnknownFormatError):
    """The file may well be chat history, and the message says how to get it in a format that can be read."""


class BrokenLineError(BacktalkError):
    """Reading stops here: to skip the line would change the ids of those after it, once it is mended."""

    def __init__(self, file: str, line: int, problem: str) -> None:
        super().__init__(f"Line {line} of {file} {problem}.")


Digits = Annotated[str, Field(pattern="^[0-9]+$")]


class Record(Frozen):
    """The fields that a reader needs from one entry of a file."""

    model_config = ConfigDict(coerce_numbers_to_str=True)


def explain(error: ValueError) -> str:
    """What is wrong with a record, to follow its line number. It never quotes what someone wrote."""
    if not isinstance(error, ValidationError):
        return str(error)
    first = error.errors()[0]
    if first["type"] == "json_invalid":
        return "is not valid JSON"
    if not first["loc"]:
        return "is not a JSON object"
    field = ".".join(map(str, first["loc"]))
    return f'has no "{field}"' if first["type"] == "missing" else f'has the wrong kind of "{field}"'
