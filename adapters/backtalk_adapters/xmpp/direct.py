"""Direct messages, to the bot's address or privately through a room.

The server delivers those that the bot missed, as far as it knows of them. The bot's archive has the rest.
"""

from collections.abc import Mapping
from datetime import UTC, datetime
from secrets import token_hex
from xml.etree.ElementTree import Element

from backtalk import Channel, Event, Message, User
from backtalk_adapters.xmpp import stanzas
from backtalk_adapters.xmpp.archive import Entry
from backtalk_adapters.xmpp.bookmarks import DIRECT, Bookmark
from backtalk_adapters.xmpp.catchup import CatchUp
from backtalk_adapters.xmpp.connection import Connection
from backtalk_adapters.xmpp.membership import Membership
from backtalk_adapters.xmpp.memory import Latest
from backtalk_adapters.xmpp.muc import Source
from backtalk_adapters.xmpp.session import Session


class Inbox(CatchUp):
    """The direct messages of one connection."""

    def __init__(
        self, memberships: Mapping[str, Membership], connection: Connection, session: Session
    ) -> None:
        super().__init__(DIRECT, connection, session)
        self._memberships = memberships
        self._is_replaying = True
        self.client_ids: Latest[str, str] = Latest()
        """Messages' ids -> the ones that their senders chose, which a reaction names."""

    def hear(self, stanza: Element) -> None:
        archived = stanzas.id_given_by(self._connection.address, stanza)
        # A phone may mark a message as late too, but only the server keeps one while the bot is away.
        if self._connection.server not in stanzas.attributes(stanza, "delay:delay", "from"):
            entry = Entry(archived or stanza.get("id") or token_hex(8), datetime.now(UTC), stanza)
            self.hear_live(archived, self._events(entry, "live"))
            return
        # An id that a client uses again must not pass for a request that was obeyed.
        entry = Entry(archived or token_hex(8), stanzas.delayed_since(stanza), stanza)
        if self._is_replaying:
            self._unarchived.append(entry)
        else:
            self.hear_live("", self._events(self._dated([entry])[0], "replay"))

    async def _replay_ends(self) -> None:
        await self._connection.ping(self._connection.server)  # It answers in order.
        self._is_replaying, self._joined = False, datetime.now(UTC)
        await self._identify(self._unarchived, "replay")

    async def _read(self, mark: Bookmark | None) -> list[Entry]:
        return await self._end_of_archive(self._connection.address, mark)

    async def _identify(self, entries: list[Entry], source: Source) -> list[Event]:
        """Who wrote through a room can be told only from inside it."""
        for address in {stanzas.sender(entry.stanza)[0] for entry in entries} & self._memberships.keys():
            await self._memberships[address].has_knocked.wait()
        return []

    def _events(self, entry: Entry, source: Source) -> list[Event]:
        stanza = entry.stanza
        address, nick = stanzas.sender(stanza)
        key, author = f"xmpp:{address}", None
        if membership := self._memberships.get(address):
            # The bot's archive does not vouch for addresses, as a room's does.
            key, author = (
                f"{key}/{nick}",
                membership.room.author(stanza, "live" if source == "live" else "replay"),
            )
        elif address != self._connection.address:
            author = User(id=address)
        if not author or stanza.get("type") != "chat" or stanzas.retracted_id(stanza):
            return []
        channel = Channel(key=key, direct=True)
        if target := stanzas.reacted_id(stanza):
            return self._reactions.changes(channel, target, author, stanza)
        text, attachments = stanzas.body(stanza), stanzas.attachments(stanza)
        if not (text or attachments):
            return []
        self.client_ids[entry.id] = stanza.get("id", entry.id)
        message = Message(
            channel=channel,
            id=entry.id,
            author=author,
            text=text,
            attachments=attachments,
            time=entry.time,
            reply_to=stanzas.attribute(stanza, "reply:reply", "id"),
            replayed=source != "live",
        )
        return [message]
