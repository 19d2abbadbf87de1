"""The XMPP adapter: it keeps a connection up, and routes stanzas to and from its rooms."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from functools import partial
from time import monotonic
from urllib.parse import unquote
from xml.etree.ElementTree import Element

from backtalk import Adapter, BacktalkError, Channel, Host, Message, Page, Reply, User
from backtalk.retrying import pauses, retry
from backtalk_adapters.xmpp import history, stanzas
from backtalk_adapters.xmpp.bookmarks import Bookmarks
from backtalk_adapters.xmpp.connection import BACKOFF, HEARTBEAT, Connection, DisconnectedError, StanzaError
from backtalk_adapters.xmpp.direct import Inbox
from backtalk_adapters.xmpp.membership import Membership, describe, explained, lose_unlisted
from backtalk_adapters.xmpp.muc import Muc
from backtalk_adapters.xmpp.reading import Latest, Reader
from backtalk_adapters.xmpp.settings import XmppSettings

log = logging.getLogger(__name__)

RESOURCE = "backtalk"
"""It never changes, so that logging in ends a dead session and frees the messages that are stuck there."""


class XmppAdapter(Adapter):
    platform = "xmpp"
    _host: Host
    _inbox: Inbox

    def __init__(self) -> None:
        self._settings = XmppSettings.load()
        self._connection: Connection | None = None
        self._memberships: dict[str, Membership] = {}
        self._readers = {one: Reader(Muc(one, self._settings.nick)) for one in self._settings.rooms}
        self._posts: Latest[str, str] = Latest()
        """The ids of the bot's posts -> the ones that it chose for them, which a correction names."""
        self._reactions: Latest[tuple[str, str], list[str]] = Latest()
        self._marks: Bookmarks | None = None

    async def run(self, host: Host) -> None:
        self._host = host
        self._marks = marks = Bookmarks(host)
        waits, has_worked = pauses(*BACKOFF), False
        while True:
            began = monotonic()
            try:
                self._connection = Connection(self._settings, RESOURCE)
                await self._connection.open()
                has_worked = True
                await retry(marks.load)
                await retry(partial(lose_unlisted, host, self._settings))
                await self._serve(self._connection, marks)
            except BacktalkError as problem:
                # Settings that have worked are not at fault: a lapsed certificate, say, will be renewed.
                if not (has_worked or isinstance(problem, DisconnectedError)):
                    raise
                log.warning("%s I will try again.", problem)
            await self._disconnect()
            if monotonic() - began > HEARTBEAT:
                waits = pauses(*BACKOFF)
            await asyncio.sleep(next(waits))

    async def close(self) -> None:
        await self._disconnect()
        if self._marks:
            self._marks.close()

    async def _disconnect(self) -> None:
        self.connected = False
        self._memberships = {}
        for reader in self._readers.values():
            reader.room.occupants.clear()
        if connection := self._connection:
            self._connection = None
            await connection.close()
        if self._marks:
            await self._marks.flush()

    async def _serve(self, connection: Connection, marks: Bookmarks) -> None:
        nick = self._settings.nick
        self._memberships = {
            address: Membership(reader, nick, connection, self._host, marks)
            for address, reader in self._readers.items()
        }
        self._inbox = Inbox(self._memberships, connection, self._host, marks)
        connection.listen("presence", self._on_presence)
        connection.listen("message", self._on_message)
        connection.send(stanzas.presence())
        self.connected = True
        log.info("Logged in as %s.", self._settings.jid)
        duties = [connection.until_lost(), marks.keep(), self._inbox.run()]
        duties += [one.keep() for one in self._memberships.values()]
        tasks = list(map(asyncio.create_task, duties))
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    def _on_presence(self, presence: Element) -> None:
        if membership := self._memberships.get(stanzas.sender(presence)[0]):
            membership.on_presence(presence)

    def _on_message(self, stanza: Element) -> None:
        address, _ = stanzas.sender(stanza)
        membership, kind = self._memberships.get(address), stanza.get("type")
        if kind == "error":
            log.warning("%r refused a message: %s.", address, stanzas.error_condition(stanza))
        elif kind == "groupchat" and membership:
            membership.on_message(stanza)
        elif kind == "chat":
            self._inbox.hear(stanza)

    async def send(self, reply: Reply) -> str:
        stanza = self._compose(reply)
        id = await self._post(reply.channel, stanza)
        self._posts[id] = stanza.get("id", "")
        return id

    async def edit(self, message_id: str, reply: Reply) -> None:
        corrected = self._posts.get(message_id, message_id)
        await self._post(reply.channel, stanzas.correcting(self._compose(reply), corrected))

    async def delete_post(self, channel: Channel, message_id: str) -> None:
        await self._post(channel, stanzas.retraction(channel.id, message_id, group=not channel.direct))

    async def react(self, channel: Channel, message_id: str, emoji: str) -> None:
        message_id = self._inbox.client_ids.get(message_id, message_id)
        key = (channel.key, message_id)
        self._reactions[key] = emojis = list(dict.fromkeys([*self._reactions.get(key, []), emoji]))
        await self._post(channel, stanzas.reactions(channel.id, message_id, emojis, group=not channel.direct))

    def history(self, channel: Channel, cursor: str = "") -> AsyncIterator[Page]:
        return history.pages(self._stream, self._reader(channel), self._host, cursor)

    async def fetch(self, channel: Channel, message_id: str) -> Message | None:
        return await history.fetch(self._stream, self._reader(channel), message_id)

    @property
    def _stream(self) -> Connection:
        if not (self._connection and self.connected):
            raise BacktalkError("The XMPP server is not connected.")
        return self._connection

    async def _post(self, channel: Channel, stanza: Element) -> str:
        """Send a message, and return the id by which replies and reactions will name it."""
        if channel.direct:
            self._stream.send(stanza)
            return stanza.get("id", "")
        room = self._room(channel)
        if room.role not in ("participant", "moderator"):
            raise BacktalkError("I have no voice in that room.")
        echo = await self._stream.post(stanza, f"{room.address}/{room.nick}")
        return room.stanza_id(echo) or stanza.get("id", "")

    def _compose(self, reply: Reply) -> Element:
        to, reader = reply.channel.id, self._reader(reply.channel)
        room, whole = reader.room, f"{reply.text} {reply.spoiler}".strip()
        if reply.channel.direct:
            return stanzas.message(to, whole, group=False)
        if reply.spoiler:  # Most clients show a spoiler in the clear, so it goes to the asker alone.
            for nick in room.nicks_of(reader.authors.get(reply.to, "")):
                self._stream.send(stanzas.message(f"{to}/{nick}", whole, group=False))
            reply = reply.model_copy(update={"text": f"{reply.text} (The rest is in a private message.)"})
        others = room.occupants.keys() - {room.nick}
        text = stanzas.without_highlights(reply.text, others)
        if reply.notify:  # If they have left, their nickname may be someone else's by now.
            nicks = room.nicks_of(reply.notify.id) or [stanzas.without_highlights(reply.notify.name, others)]
            text = f"{nicks[0]}: {text}" if nicks[0] else text
        return stanzas.message(to, text, group=True, styled=reply.generated)

    async def is_moderator(self, channel: Channel, user: User, *, server: bool = False) -> bool:
        room = self._room(channel)
        return not server and any(room.occupants[nick].role == "moderator" for nick in room.nicks_of(user.id))

    def names(self, channel: Channel) -> Sequence[str]:
        return (self._room(channel).nick,)

    async def find_user(self, channel: Channel, text: str) -> User | None:
        room, wanted = self._room(channel), text.removeprefix("@").casefold()
        named = [nick for nick in room.occupants if nick.casefold() == wanted]
        if named:
            return room.user(text if text in named else named[0])
        return User(id=wanted) if room.scheme == "address" and "@" in wanted else None

    async def find_channel(self, channel: Channel, text: str) -> Channel | None:
        wanted = unquote(text.strip().removeprefix("xmpp:").removesuffix("?join"))
        rooms = [one.room for one in self._memberships.values() if one.inside]
        found = [room.channel for room in rooms if room.is_called(wanted)]
        if len(found) > 1:
            raise BacktalkError("I am in several rooms of that name, so give its address.")
        return found[0] if found else None

    async def check(self) -> str:
        connection = Connection(self._settings)
        try:
            await connection.open()
            for address in self._settings.rooms:
                try:
                    await describe(connection, Muc(address, self._settings.nick))
                except StanzaError as refusal:
                    raise BacktalkError(f"I cannot join {address}: {explained(refusal)}.") from None
        finally:
            await connection.close()
        return f"Logged in as {self._settings.jid} over verified TLS, and found every room."

    def _reader(self, channel: Channel) -> Reader:
        """A room that the bot is not in is an empty one."""
        return self._readers.get(channel.id) or Reader(Muc(channel.id, self._settings.nick))

    def _room(self, channel: Channel) -> Muc:
        return self._reader(channel).room
