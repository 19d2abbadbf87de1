"""Discord's raw markup as plain text. Markdown and custom emoji stay as they were written."""

import re
from collections.abc import Callable
from datetime import UTC, datetime

from backtalk_adapters.markup.names import UNKNOWN, plain_name

Lookup = Callable[[int], str | None]
"""Gives the name for an id, if it is known. A dictionary's `get` will do."""

_TAG = re.compile(
    r"""<(?:
        @!?(?P<user>[0-9]{1,20})
      | @&(?P<role>[0-9]{1,20})
      | \#(?P<channel>[0-9]{1,20})
      | t:(?P<seconds>-?[0-9]{1,20})(?::(?P<style>[a-zA-Z]))?
      | (?P<command>/[^<>:\n]{1,100}):[0-9]{1,20}
      | id:(?P<page>[a-z-]{1,30})(?::[0-9]{1,20})?
      | (?P<link>https?://[^\s<>]+)
    )>""",
    re.VERBOSE,
)
_QUOTE_TO_THE_END = re.compile(r"```.*?```|^>>> (?P<quoted>.*)", re.MULTILINE | re.DOTALL)
_FLATTENED = re.compile(
    r"""(?<![\w<@/])(?:
        (?P<nobody>@(?:Unknown|deleted-role)\b)
      | (?P<nowhere>\#deleted-channel\b)
      | (?P<voice>\#[^\#\n]{1,100}?)[ ]\[voice\]
      | @(?!everyone\b|here\b)(?=\w)
    )""",
    re.VERBOSE,
)
_NOWHERE = "somewhere"
_TIME_STYLES = {"t": "%H:%M", "T": "%H:%M:%S", "d": "%Y-%m-%d", "D": "%Y-%m-%d"}


def _unknown(_: int) -> None:
    return None


def plain_text(
    content: str, *, user: Lookup = _unknown, role: Lookup = _unknown, channel: Lookup = _unknown
) -> str:
    """A message's content in the form that `Message.text` asks for. No id is left in place of a name."""

    def spell(tag: re.Match[str]) -> str:
        if tag["user"]:
            return plain_name(user(int(tag["user"])) or "")
        if tag["role"]:
            return plain_name(role(int(tag["role"])) or "")
        if tag["channel"]:
            return "#" + plain_name(channel(int(tag["channel"])) or _NOWHERE)
        if tag["seconds"]:
            return _moment(int(tag["seconds"]), tag["style"])
        return tag["command"] or tag["page"] or tag["link"]

    return _QUOTE_TO_THE_END.sub(_quote_each_line, _TAG.sub(spell, content))


def unflattened(content: str) -> str:
    """Mentions that DiscordChatExporter has spelled out, as `plain_text` would have spelled them."""

    def spell(mention: re.Match[str]) -> str:
        return (
            UNKNOWN if mention["nobody"] else f"#{_NOWHERE}" if mention["nowhere"] else mention["voice"] or ""
        )

    return _FLATTENED.sub(spell, content)


def _moment(seconds: int, style: str) -> str:
    try:
        return datetime.fromtimestamp(seconds, UTC).strftime(_TIME_STYLES.get(style, "%Y-%m-%d %H:%M"))
    except (OverflowError, OSError, ValueError):
        return "sometime"


def _quote_each_line(match: re.Match[str]) -> str:
    quoted = match["quoted"]
    return match[0] if quoted is None else "> " + quoted.replace("\n", "\n> ")
