"""The XMPP adapter: it keeps a connection up, and routes stanzas to and from its rooms."""

import asyncio
import logging
from collections.abc import AsyncIterator, Sequence
from functools import partial
from time import monotonic
from xml.etree.ElementTree import Element

from backtalk import Adapter, BacktalkError, Channel, Host, Message, Page, Reply, User
from backtalk.retrying import pauses
from backtalk_adapters.xmpp import history, stanzas
from backtalk_adapters.xmpp.catchup import CatchUp
from backtalk_adapters.xmpp.connection import BACKOFF, HEARTBEAT, Connection, DisconnectedError, RefusedError
from backtalk_adapters.xmpp.membership import Membership, explained, features_of
from backtalk_adapters.xmpp.room import Room
from backtalk_adapters.xmpp.settings import XmppSettings

log = logging.getLogger(__name__)

REMEMBERED_ASKERS = 1_000


class XmppAdapter(Adapter):
    platform = "xmpp"

    def __init__(self) -> None:
        self._settings = XmppSettings.load()
        self._connection: Connection | None = None
        self._memberships: dict[str, Membership] = {}
        self._catch_ups: dict[str, CatchUp] = {}
        self._askers: dict[str, str] = {}
        """The latest messages' ids -> their authors', for answering privately."""

    async def run(self, host: Host) -> None:
        self._catch_ups = {address: CatchUp(host) for address in self._settings.rooms}
        waits, has_worked = pauses(*BACKOFF), False
        while True:
            began = monotonic()
            try:
                self._connection = Connection(self._settings)
                await self._connection.open()
                has_worked = True
                await self._serve(self._connection, host)
            except BacktalkError as problem:
                # Settings that have worked are not at fault: a lapsed certificate, say, will be renewed.
                if not (has_worked or isinstance(problem, DisconnectedError)):
                    raise
                log.warning("%s I will try again.", problem)
            await self.close()
            if monotonic() - began > HEARTBEAT:
                waits = pauses(*BACKOFF)
            await asyncio.sleep(next(waits))

    async def close(self) -> None:
        self.connected = False
        self._memberships = {}
        if connection := self._connection:
            self._connection = None
            await connection.close()

    async def _serve(self, connection: Connection, host: Host) -> None:
        nick = self._settings.nick
        self._memberships = {
            address: Membership(Room(address, nick), nick, connection, host)
            for address in self._settings.rooms
        }
        connection.listen("presence", self._on_presence)
        connection.listen("message", partial(self._on_message, host))
        connection.send(stanzas.presence())
        self.connected = True
        log.info("Logged in as %s.", self._settings.jid)
        duties = [connection.until_lost()]
        for address, membership in self._memberships.items():
            duties += [membership.keep(), self._catch_ups[address].keep(connection, membership)]
        tasks = list(map(asyncio.create_task, duties))
        try:
            await asyncio.gather(*tasks)
        finally:
            for task in tasks:
                task.cancel()

    def _on_presence(self, presence: Element) -> None:
        if membership := self._memberships.get(stanzas.sender(presence)[0]):
            membership.on_presence(presence)

    def _on_message(self, host: Host, stanza: Element) -> None:
        address, nick = stanzas.sender(stanza)
        membership, kind = self._memberships.get(address), stanza.get("type")
        event = None
        if kind == "error":
            log.warning("%r refused a message: %s.", address, stanzas.error_condition(stanza))
        elif kind == "groupchat" and membership:
            event = membership.on_message(stanza)
        elif kind == "chat" and not stanzas.is_replay(stanza) and address != self._settings.jid:
            author = membership.room.author(stanza) if membership else User(id=address)
            if author:
                key = f"xmpp:{address}/{nick}" if membership else f"xmpp:{address}"
                event = stanzas.talk(stanza, Channel(key=key, direct=True), author)
        if isinstance(event, Message):
            self._askers[event.id] = event.author.id
            if len(self._askers) > REMEMBERED_ASKERS:
                del self._askers[next(iter(self._askers))]
        if isinstance(event, Message) and not event.channel.direct:
            self._catch_ups[address].submit(event)
        elif event:
            host.submit(event)

    async def send(self, reply: Reply) -> str:
        for stanza in self._stanzas(reply):
            self._stream.send(stanza)
        return stanza.get("id", "")

    async def edit(self, message_id: str, reply: Reply) -> None:
        self._stream.send(stanzas.correcting(self._stanzas(reply)[-1], message_id))

    def history(self, channel: Channel, cursor: str = "") -> AsyncIterator[Page]:
        return history.pages(self._stream, self._room(channel), cursor)

    @property
    def _stream(self) -> Connection:
        if not (self._connection and self.connected):
            raise BacktalkError("The XMPP server is not connected.")
        return self._connection

    def _stanzas(self, reply: Reply) -> list[Element]:
        to = reply.channel.id
        if reply.channel.direct:
            return [stanzas.message(to, f"{reply.text} {reply.spoiler}".strip(), group=False)]
        room = self._room(reply.channel)
        if room.role not in ("participant", "moderator"):
            raise BacktalkError("I have no voice in that room.")
        text = stanzas.without_highlights(reply.text, room.occupants.keys() - {room.nick})
        if not reply.spoiler:
            return [stanzas.message(to, text, group=True, styled=reply.generated)]
        # Most clients show a spoiler in the clear, so it goes to the asker alone.
        return [
            *(
                stanzas.message(f"{to}/{nick}", f"{reply.text} {reply.spoiler}", group=False)
                for nick in room.nicks_of(self._askers.get(reply.to, ""))
            ),
            stanzas.message(to, "I have answered in a private message.", group=True),
        ]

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

    async def check(self) -> str:
        connection = Connection(self._settings)
        try:
            await connection.open()
            for address in self._settings.rooms:
                try:
                    await features_of(connection, address)
                except RefusedError as refusal:
                    raise BacktalkError(f"I cannot join {address}: {explained(refusal)}.") from None
        finally:
            await connection.close()
        return f"Logged in as {self._settings.jid} over verified TLS, and found every room."

    def _room(self, channel: Channel) -> Room:
        """A room that the bot is not in is an empty one."""
        membership = self._memberships.get(channel.id)
        return membership.room if membership else Room(channel.id, self._settings.nick)
