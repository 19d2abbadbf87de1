"""Reactions (XEP-0444). A stanza lists all of someone's reactions to a message, so the last list is kept."""

from xml.etree.ElementTree import Element

from backtalk import Channel, Event, Host, Reacted, Unreacted, User
from backtalk_adapters.markup.keycaps import is_keycap
from backtalk_adapters.xmpp import stanzas
from backtalk_adapters.xmpp.memory import Lasting, Latest

MOST_REACTIONS = 20
LONGEST_EMOJI = 16
"""In code points. A client can send any text as a reaction."""


class Reactions:
    def __init__(self, host: Host, stored: Lasting) -> None:
        self._host = host
        self._stored = stored
        """Only the lists whose change will matter after a restart."""
        self._lists: Latest[tuple[str, ...], list[str]] = Latest()

    def changes(self, channel: Channel, message_id: str, author: User, stanza: Element) -> list[Event]:
        """What someone has taken off a message, and then what they have put on it."""
        key = (channel.key, message_id, author.id)
        earlier = self._lists.get(key) or self._stored.get(*key) or []
        current = [one for one in stanzas.emojis(stanza) if len(one) <= LONGEST_EMOJI][:MOST_REACTIONS]
        self._lists[key] = current
        matters = self._host.listens_for(Unreacted) or any(map(is_keycap, current))
        self._stored.set(*key, value=current if current and matters else None)
        changed = [(Unreacted, one) for one in earlier if one not in current]
        return [
            kind(channel=channel, message_id=message_id, author=author, emoji=emoji)
            for kind, emoji in [*changed, *((Reacted, one) for one in current if one not in earlier)]
        ]
