"""Who is in a multi-user chat. A nickname is only a label: it never says who someone is."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Literal
from xml.etree.ElementTree import Element

from backtalk import Channel, Event, Identified, User
from backtalk_adapters.xmpp import stanzas
from backtalk_adapters.xmpp.stanzas import attribute, attributes

# The status codes of a presence (XEP-0045).
MYSELF, BANNED, RENAMED, KICKED = "110", "301", "303", "307"
NO_LONGER_MEMBER = ("321", "322")

Scheme = Literal["address", "occupant-id"]
Source = Literal["live", "replay", "archive"]
"""Where a message was read. A replay is the history that a room sends to whoever joins."""


@dataclass(frozen=True)
class Occupant:
    role: str = "none"
    address: str = ""
    occupant_id: str = ""


class Muc:
    def __init__(self, address: str, nick: str) -> None:
        self.channel = Channel(key=f"xmpp:{address}", name=address.partition("@")[0])
        self.address = address
        self.nick = nick
        self.title = ""
        self.is_joined = False
        """Whether the bot got in at its last try. A lost connection does not change that."""
        self.features: list[str] = []
        self.occupants: dict[str, Occupant] = {}
        self.scheme: Scheme | None = None
        """How people are told apart. It never goes back from addresses, or they would lose their opt-outs."""
        self.switched = False
        """Whether people were known by their occupant ids before their addresses."""

    @property
    def role(self) -> str:
        return self.occupants.get(self.nick, Occupant()).role

    @property
    def has_voice(self) -> bool:
        return self.role in ("participant", "moderator")

    @property
    def shows_addresses(self) -> bool:
        return "muc_nonanonymous" in self.features or (
            self.role == "moderator" and "muc_semianonymous" in self.features
        )

    def is_called(self, name: str) -> bool:
        names = filter(None, (self.address, self.channel.name, f"#{self.channel.name}", self.title))
        return name.casefold() in map(str.casefold, names)

    def choose_scheme(self, *, joining: bool) -> None:
        """An address is the same in every room, and outlasts an occupant id, which a server may change."""
        # A bot that is made a moderator is told addresses one by one, if at all.
        if self.scheme != "address" and self.shows_addresses:
            if joining or not self.scheme or all(one.address for one in self.occupants.values()):
                self.scheme, self.switched = "address", self.switched or self.scheme is not None
        elif not self.scheme and stanzas.OCCUPANT_ID in self.features:
            self.scheme = "occupant-id"

    def former_id(self, occupant: Occupant) -> str:
        return self.id_of(occupant, "occupant-id") if self.switched else ""

    def identifications(self, people: Iterable[tuple[str, Occupant]]) -> list[Event]:
        """For each nickname and its holder, what tells the engine that their two ids are one person."""
        pairs = {(self.former_id(one), one.address): nick for nick, one in people}
        return [
            Identified(channel=self.channel, user=User(id=address, name=nick), former_id=former)
            for (former, address), nick in pairs.items()
            if former and address
        ]

    def stanza_id(self, message: Element) -> str:
        """The room's own id for a message. A room that gives none passes on whatever a client claims."""
        if stanzas.STANZA_ID not in self.features and stanzas.ARCHIVE not in self.features:
            return ""
        return stanzas.id_given_by(self.address, message)

    def note(self, presence: Element) -> None:
        _, nick = stanzas.sender(presence)
        known = self.occupants.pop(nick, Occupant())
        if presence.get("type") is None:
            self.occupants[nick] = Occupant(
                attribute(presence, "user:x/user:item", "role"),
                attribute(presence, "user:x/user:item", "jid").partition("/")[0] or known.address,
                attribute(presence, "occupant:occupant-id", "id"),
            )

    def user(self, nick: str) -> User | None:
        """Whoever has a nickname at this moment."""
        occupant = self.occupants.get(nick, Occupant())
        return self._identified(nick, occupant)

    def nicks_of(self, user_id: str) -> list[str]:
        return [nick for nick in self.occupants if (user := self.user(nick)) and user.id == user_id]

    def author(self, message: Element, source: Source = "live") -> User | None:
        return self._identified(stanzas.sender(message)[1], self.sender(message, source))

    def sender(self, message: Element, source: Source) -> Occupant:
        """As much as the room vouches for about whoever sent a message."""
        occupant_id = attribute(message, "occupant:occupant-id", "id")
        if source == "live":
            present = self.occupants.get(stanzas.sender(message)[1], Occupant())
            return Occupant(present.role, present.address, occupant_id or present.occupant_id)
        # An old message may be by an earlier holder of the nickname.
        addresses = set()
        if occupant_id and stanzas.OCCUPANT_ID in self.features:
            addresses = {one.address for one in self.occupants.values() if one.occupant_id == occupant_id}
        if source == "archive" and self.shows_addresses and not any(addresses):
            addresses = {one.partition("/")[0] for one in attributes(message, "user:x/user:item", "jid")}
        # Servers differ on whether their word comes before or after a sender's own claim, so two are none.
        return Occupant(address=addresses.pop() if len(addresses) == 1 else "", occupant_id=occupant_id)

    def id_of(self, occupant: Occupant, scheme: Scheme | None) -> str:
        # A room that does not vouch for occupant ids passes on whatever a client claims.
        if scheme == "occupant-id" and occupant.occupant_id and stanzas.OCCUPANT_ID in self.features:
            return f"{occupant.occupant_id}@{self.address}"
        return occupant.address if scheme == "address" else ""

    def _identified(self, nick: str, occupant: Occupant) -> User | None:
        if not (id := self.id_of(occupant, self.scheme)):
            return None
        myself = self.id_of(self.occupants.get(self.nick, Occupant()), self.scheme)
        return User(id=id, name=nick, bot=nick == self.nick or id == myself)
