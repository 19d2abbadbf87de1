"""Links to Matrix users, rooms and messages."""

import re
from urllib.parse import quote, unquote

MESSAGE_LINK = re.compile(r"https://matrix\.to/#/%21[\w%.~-]+/%24[\w%.~-]+\?via=[\w%.-]*\w", re.ASCII)
"""What `message_link` makes."""

_LINK = re.compile(r"(?:https://matrix\.to/#/|matrix:(u|r|roomid)/)([^/?\s]+)(/[^?]+)?")
_SIGILS = {"u": "@", "r": "#", "roomid": "!", None: ""}


def link(*ids: str) -> str:
    return "https://matrix.to/#/" + "/".join(quote(id, safe="", errors="replace") for id in ids)


def message_link(room_id: str, event_id: str, via: str) -> str:
    return f"{link(room_id, event_id)}?via={quote(via, safe='')}"


def target(address: str) -> tuple[str, bool]:
    """The user id, room id or alias that a link leads to, if any, and whether it goes on to a message."""
    found = _LINK.match(unquote(address))
    return (_SIGILS[found[1]] + found[2], bool(found[3])) if found else ("", False)
