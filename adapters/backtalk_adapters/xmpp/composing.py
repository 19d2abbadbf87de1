"""Turning a reply into stanzas, in which no text is markup and no nickname notifies."""

import re
from xml.etree.ElementTree import Element

from backtalk import Reply
from backtalk_adapters.xmpp import stanzas
from backtalk_adapters.xmpp.muc import Muc
from backtalk_adapters.xmpp.styling import FENCE, Hint, Styling

PLAIN_NICK = re.compile(r"\w", re.ASCII)
"""How a nickname begins that can stand in an address as it is."""


def post(reply: Reply, room: Muc) -> Element:
    """The message for the reply's channel. In a room it leaves out `reply.spoiler`, for `whisper`."""
    is_group, others = not reply.channel.direct, room.occupants.keys() - {room.nick}
    text = reply.markdown.render(Styling()) if reply.markdown else reply.text
    literal = Styling().text if reply.markdown else str
    if reply.spoiler:
        rest = "(The rest is in a private message.)" if is_group else literal(reply.spoiler)
        text = _joined(text, rest).strip()
    text = stanzas.without_highlights(text, others)
    if reply.notify and is_group:  # If they have left, their nickname may be someone else's by now.
        nicks = room.nicks_of(reply.notify.id) or [stanzas.without_highlights(reply.notify.name, others)]
        text = _joined(f"{literal(nicks[0])}:", text) if nicks[0] else text
    stanza = stanzas.message(
        reply.channel.id, text, group=is_group, styled=bool(reply.generated or reply.markdown)
    )
    if reply.markdown:
        outline = reply.markdown.render(hint := Hint())
        if hint.found_spoiler:
            stanzas.hide(stanza, stanzas.without_highlights(outline, others))
    return stanza


def whisper(reply: Reply, nick: str) -> Element:
    """The whole reply, for one occupant. Most clients show a spoiler in the clear."""
    return stanzas.message(f"{reply.channel.id}/{nick}", f"{reply.text} {reply.spoiler}".strip(), group=False)


def file(address: str, room: Muc) -> Element:
    """The message that shows an uploaded file. A nickname in the file's name is percent-encoded."""
    folder, _, name = address.rpartition("/")
    for nick in room.occupants:
        if PLAIN_NICK.match(nick):
            name = re.sub(rf"(?<![\w%]){re.escape(nick)}(?!\w)", _first_encoded, name, flags=re.IGNORECASE)
    return stanzas.file(room.address, f"{folder}/{name}")


def _first_encoded(found: re.Match[str]) -> str:
    return f"%{ord(found[0][0]):02X}{found[0][1:]}"


def _joined(first: str, second: str) -> str:
    """Two texts in a row. The fence of a code block shares no line."""
    return first + ("\n" if first.endswith(FENCE) or second.startswith(FENCE) else " ") + second
