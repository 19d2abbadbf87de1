"""Who is in a room, and what its stanzas mean. A nickname is only a label: it never says who someone is."""

from collections import deque
from dataclasses import dataclass
from datetime import datetime
from typing import Literal
from xml.etree.ElementTree import Element

from backtalk import Channel, Event, User
from backtalk_adapters.xmpp import stanzas
from backtalk_adapters.xmpp.stanzas import attribute

Scheme = Literal["address", "occupant-id"]


@dataclass(frozen=True)
class Occupant:
    role: str = "none"
    address: str = ""
    occupant_id: str = ""


class Room:
    def __init__(self, address: str, nick: str) -> None:
        self.channel = Channel(key=f"xmpp:{address}", name=address.partition("@")[0])
        self.address = address
        self.nick = nick
        self.features: list[str] = []
        self.occupants: dict[str, Occupant] = {}
        self.retracted: deque[str] = deque(maxlen=1_000)
        """The latest retractions, for a backfill that has yet to reach their messages."""
        self.scheme: Scheme | None = None
        """How people are told apart. Once chosen it stays, or they would lose their data and opt-outs."""

    @property
    def role(self) -> str:
        return self.occupants.get(self.nick, Occupant()).role

    def best_scheme(self) -> Scheme | None:
        """An address is the same in every room, so it lets one request erase a person from them all."""
        if "muc_nonanonymous" in self.features or (
            self.role == "moderator" and "muc_semianonymous" in self.features
        ):
            return "address"
        return "occupant-id" if stanzas.OCCUPANT_ID in self.features else None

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
        return self._identified(nick, occupant.address, occupant.occupant_id)

    def nicks_of(self, user_id: str) -> list[str]:
        return [nick for nick in self.occupants if (user := self.user(nick)) and user.id == user_id]

    def author(self, message: Element, *, archived: bool = False) -> User | None:
        _, nick = stanzas.sender(message)
        occupant_id = attribute(message, "occupant:occupant-id", "id")
        if not (archived or stanzas.is_replay(message)):
            present = self.occupants.get(nick, Occupant())
            return self._identified(nick, present.address, occupant_id or present.occupant_id)
        # An old message may be by an earlier holder of the nickname.
        vouched = archived and "muc_nonanonymous" in self.features
        address = attribute(message, "user:x/user:item", "jid").partition("/")[0] if vouched else ""
        if occupant_id and not address and stanzas.OCCUPANT_ID in self.features:
            address = next(
                (one.address for one in self.occupants.values() if one.occupant_id == occupant_id), ""
            )
        return self._identified(nick, address, occupant_id)

    def _identified(self, nick: str, address: str, occupant_id: str) -> User | None:
        if self.scheme == "address" and address:
            return User(id=address, name=nick)
        # A room that does not vouch for occupant ids passes on whatever a client claims.
        if self.scheme == "occupant-id" and occupant_id and stanzas.OCCUPANT_ID in self.features:
            return User(id=f"{occupant_id}@{self.address}", name=nick)
        return None

    def event(self, message: Element, archived_at: datetime | None = None) -> Event | None:
        """What a message to the whole room amounts to. Of the replay at a join, only retractions count."""
        _, nick = stanzas.sender(message)
        if not nick:
            return stanzas.retraction(message, self.channel, by=self.address)
        author, myself = self.author(message, archived=archived_at is not None), self.user(self.nick)
        if author is None or nick == self.nick or (myself and author.id == myself.id):
            return None
        retraction = stanzas.retraction(message, self.channel, by=author.id)
        if retraction or (stanzas.is_replay(message) and not archived_at):
            return retraction
        text = stanzas.body(message).lower()
        mentioned = [one for one in self.occupants if f"@{one.lower()}" in text] if "@" in text else []
        answers_bot = attribute(message, "reply:reply", "to") == f"{self.address}/{self.nick}"
        return stanzas.talk(
            message,
            self.channel,
            author,
            archived_at,
            mentions=tuple(filter(None, map(self.user, mentioned))),
            addressed=answers_bot or self.nick in mentioned,
        )
