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
from backtalk_adapters.xmpp import composing, history, stanzas
from backtalk_adapters.xmpp.connection import BACKOFF, HEARTBEAT, Connection, DisconnectedError, StanzaError
from backtalk_adapters.xmpp.direct import Inbox
from backtalk_adapters.xmpp.membership import Membership, describe, explained, lose_unlisted
from backtalk_adapters.xmpp.memory import Latest
from backtalk_adapters.xmpp.muc import Muc
from backtalk_adapters.xmpp.reading import Reader
from backtalk_adapters.xmpp.session import Session
from backtalk_adapters.xmpp.settings import XmppSettings
from backtalk_adapters.xmpp.upload import Uploader

log = logging.getLogger(__name__)

RESOURCE = "backtalk"
"""It never changes, so that logging in ends a dead session and frees the messages that are stuck there."""
HANDOVER_SECONDS = 1
"""ejabberd ends that session in the background. Until it has, its messages are not ready to be delivered."""


class XmppAdapter(Adapter):
    platform = "xmpp"
    sends_files = True
    files_are_public = True
    choosing = "reactions"
    _host: Host
    _inbox: Inbox
    _uploader: Uploader

    def __init__(self) -> None:
        self._settings = XmppSettings.load()
        self._connection: Connection | None = None
        self._memberships: dict[str, Membership] = {}
        self._readers = {one: Reader(Muc(one, self._settings.nick)) for one in self._settings.rooms}
        self._posts: Latest[str, str] = Latest()
        """The ids of the bot's posts -> the ones that it chose for them, which a correction names."""
        self._reactions: Latest[tuple[str, str], list[str]] = Latest()
        self._session: Session | None = None
        self._has_tried = asyncio.Event()
        """Set once the first try at logging in is over."""

    async def run(self, host: Host) -> None:
        self._host = host
        self._session = session = Session(host)
        waits, has_worked = pauses(*BACKOFF), False
        while True:
            began = monotonic()
            try:
                self._connection = Connection(self._settings, RESOURCE)
                self._listen(self._connection, session)
                await self._connection.open()
                if has_worked:
                    await asyncio.sleep(HANDOVER_SECONDS)
                else:
                    await retry(session.load)
                has_worked = True
                await retry(partial(lose_unlisted, host, self._settings))
                await self._serve(self._connection, session)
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
        if self._session:
            self._session.marks.close()

    async def _disconnect(self) -> None:
        self.connected = False
        self._has_tried.set()
        for membership in self._memberships.values():
            membership.has_knocked.set()
        self._memberships = {}
        for reader in self._readers.values():
            reader.room.occupants.clear()
        if connection := self._connection:
            self._connection = None
            await connection.close()
        if self._session:
            await self._session.scribe.flush()

    def _listen(self, connection: Connection, session: Session) -> None:
        """Get ready for stanzas before logging in, since those meant for a dead session can come at once."""
        nick = self._settings.nick
        self._memberships = {
            address: Membership(reader, nick, connection, session)
            for address, reader in self._readers.items()
        }
        self._inbox = Inbox(self._memberships, connection, session)
        self._uploader = Uploader(connection)
        connection.listen("presence", self._on_presence)
        connection.listen("message", self._on_message)

    async def _serve(self, connection: Connection, session: Session) -> None:
        connection.send(stanzas.presence())
        self.connected = True
        self._has_tried.set()
        log.info("Logged in as %s.", self._settings.jid)
        duties = [connection.until_lost(), session.scribe.keep(), self._inbox.run()]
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
        address, nick = stanzas.sender(stanza)
        membership, kind = self._memberships.get(address), stanza.get("type")
        if kind == "error":
            log.warning("%r refused a message: %s.", address, stanzas.error_condition(stanza))
        elif kind == "groupchat" and membership and membership.inside:
            membership.on_message(stanza)
        elif kind == "chat":
            self._inbox.hear(stanza)
        elif membership and membership.inside and not nick:
            membership.members.on_notice(stanza)

    async def send(self, reply: Reply) -> str:
        channel, room = reply.channel, self._room(reply.channel)
        files = [composing.file(address, room) for address in await self._upload(reply)]
        has_words = reply.text.strip() or reply.spoiler or reply.notify
        ids = []
        for stanza in [self._compose(reply), *files] if has_words or not files else files:
            ids.append(await self._post(channel, stanza))
            self._posts[ids[-1]] = stanza.get("id", "")
        return ids[0]

    async def edit(self, message_id: str, reply: Reply) -> None:
        reader = self._reader(reply.channel)
        chosen = self._posts.get(message_id) or await history.client_id(self._stream, reader.room, message_id)
        self._posts[message_id] = chosen
        correction = await self._post(reply.channel, stanzas.correcting(self._compose(reply), chosen))
        reader.ids[correction] = message_id

    async def signal_typing(self, channel: Channel, typing: bool) -> None:
        if channel.direct or self._room(channel).has_voice:
            self._stream.send(stanzas.chat_state(channel.id, typing=typing, group=not channel.direct))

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
        room = self._voiced_room(channel)
        echo = await self._stream.post(stanza, f"{room.address}/{room.nick}")
        return room.stanza_id(echo) or stanza.get("id", "")

    async def _upload(self, reply: Reply) -> list[str]:
        if not reply.files:
            return []
        if reply.private or reply.channel.direct:
            raise BacktalkError(
                "I cannot send a private file on XMPP, where anyone with its address can read it."
            )
        self._voiced_room(reply.channel)
        return await self._uploader.upload(reply.files)

    def _compose(self, reply: Reply) -> Element:
        """The post for a reply. What is for the asker alone goes to them at once."""
        reader = self._reader(reply.channel)
        if reply.spoiler:
            for nick in reader.room.nicks_of(reader.authors.get(reply.to, "")):
                self._stream.send(composing.whisper(reply, nick))
        return composing.post(reply, reader.room)

    async def joined_channels(self) -> list[Channel]:
        await self._has_tried.wait()
        for membership in list(self._memberships.values()) if self.connected else ():
            await membership.has_knocked.wait()
        return [reader.room.channel for reader in self._readers.values() if reader.room.is_joined]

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

    def _voiced_room(self, channel: Channel) -> Muc:
        if not (room := self._room(channel)).has_voice:
            raise BacktalkError("I have no voice in that room.")
        return room

    def _room(self, channel: Channel) -> Muc:
        return self._reader(channel).room
