"""Getting into one room, and back into it."""

import asyncio
import logging
from contextlib import suppress
from functools import partial
from xml.etree.ElementTree import Element

from backtalk import Event, Host, Joined, Lost
from backtalk.retrying import pauses, retry
from backtalk_adapters.xmpp import stanzas
from backtalk_adapters.xmpp.catchup import RoomCatchUp
from backtalk_adapters.xmpp.connection import BACKOFF, HEARTBEAT, PATIENCE, Connection, StanzaError
from backtalk_adapters.xmpp.members import Members
from backtalk_adapters.xmpp.memory import Latest
from backtalk_adapters.xmpp.muc import BANNED, MYSELF, NO_LONGER_MEMBER, RENAMED, Muc
from backtalk_adapters.xmpp.reading import Reader
from backtalk_adapters.xmpp.session import Session
from backtalk_adapters.xmpp.settings import XmppSettings

log = logging.getLogger(__name__)

REMOVALS = {BANNED: "forbidden"} | dict.fromkeys(NO_LONGER_MEMBER, "registration-required")
EXPLANATIONS = {
    "item-not-found": "it does not exist, so create it",
    "forbidden": "the bot is banned",
    "registration-required": "the bot is not a member",
    "gone": "it was destroyed",
    "not-authorized": "it has a password, so make it members-only instead",
    "conflict": "the bot's nickname is taken, so set BACKTALK_XMPP_NICK",
    "removed": "the bot was put out",
}
LOSSES = ("forbidden", "registration-required", "gone", "item-not-found")
STILL_INSIDE = ("", "service-unavailable", "feature-not-implemented")  # XEP-0410
SPARE_NICKS = 3
STRANGERS = (
    "I cannot tell people apart in this room, so I neither learn nor take commands. "
    "Make me a moderator, or let everyone see addresses, and restart me."
)


async def describe(connection: Connection, room: Muc) -> None:
    """Ask a room for its title and features."""
    answer = await connection.ask(room.address, Element(f"{{{stanzas.DISCO}}}query"))
    room.title = stanzas.attribute(answer, "disco:query/disco:identity", "name")
    room.features = stanzas.attributes(answer, "disco:query/disco:feature", "var")


def explained(refusal: StanzaError) -> str:
    return EXPLANATIONS.get(refusal.condition, f"its server said {refusal.condition}")


async def lose_unlisted(host: Host, settings: XmppSettings) -> None:
    """Report the rooms that the bot was in and is no longer set to join. Another account's are left alone."""
    for channel in await host.channels():
        if channel.id in settings.rooms or not await host.notes.get(channel.id):  # A direct chat has no note.
            continue
        if await host.notes.get(f"{channel.id} account", settings.jid) == settings.jid:
            host.submit(Lost(channel=channel))


class Membership:
    def __init__(self, reader: Reader, nick: str, connection: Connection, session: Session) -> None:
        self.room = reader.room
        self._new_catch_up = partial(RoomCatchUp, reader, connection, session)
        self.catch_up = self._new_catch_up()
        self.members = Members(self.room, session, lambda event: self.catch_up.hear_live("", [event]))
        self.inside = False
        self.has_knocked = asyncio.Event()
        """Set once the first try at entering is over, whatever came of it."""
        self._warned = False
        """Whether the room has been told that its people cannot be told apart."""
        self._nick = nick
        self._connection = connection
        self._host = session.host
        self._news: asyncio.Queue[str] = asyncio.Queue()
        """What happens to the bot itself: an error condition, or nothing once it is in."""
        self._pauses = pauses(*BACKOFF)
        self._identified: Latest[Event, None] = Latest()

    async def keep(self) -> None:
        complaint = ""
        while True:
            try:
                await self._enter()
                self.room.is_joined = True
                self.has_knocked.set()
                complaint = ""
                catching_up = asyncio.create_task(self.catch_up.run())
                try:
                    await self._stay()
                finally:
                    catching_up.cancel()
                    self.members.close()
            except StanzaError as refusal:
                self.has_knocked.set()
                self.inside = self.room.is_joined = False
                self.room.occupants.clear()
                if complaint != (complaint := explained(refusal)):
                    log.warning("Not in %s: %s. I will keep trying.", self.room.address, complaint)
                    if refusal.condition in LOSSES:
                        self._host.submit(Lost(channel=self.room.channel))
                await asyncio.sleep(next(self._pauses))

    def on_presence(self, presence: Element) -> None:
        room, codes = self.room, stanzas.attributes(presence, "user:x/user:status", "code")
        _, nick = stanzas.sender(presence)
        if presence.get("type") == "error":
            self._news.put_nowait(stanzas.error_condition(presence))
            return
        before = room.user(nick)
        room.note(presence)
        is_mine = (MYSELF in codes or (self.inside and nick == room.nick)) and RENAMED not in codes
        if presence.get("type") is None and (is_mine or self.inside):
            room.nick = nick if is_mine else room.nick
            self._identify(nick, joining=not self.inside)
            self.inside = True
        if not is_mine:
            if self.inside and presence.get("type") is None:
                self.members.on_presence(nick, was_there=before is not None)
            elif self.inside and before and not before.bot:
                self.members.on_departure(before, codes)
            return
        if presence.get("type") is None:
            self._news.put_nowait("")
        elif stanzas.find(presence, "user:x/user:destroy") is not None:
            self._news.put_nowait("gone")
        else:
            self._news.put_nowait(next((REMOVALS[code] for code in codes if code in REMOVALS), "removed"))

    def _identify(self, nick: str, *, joining: bool) -> None:
        """Go by addresses as soon as they can be seen, and have people's past follow them."""
        room, scheme = self.room, self.room.scheme
        room.choose_scheme(joining=joining)
        if room.scheme != scheme:
            self._news.put_nowait("")
        nicks = [nick]
        if joining or room.scheme != scheme:
            nicks = list(room.occupants)
            for one in nicks:
                self.members.on_presence(one, was_there=True)
        for event in room.identifications((one, room.occupants[one]) for one in nicks):
            if event not in self._identified:
                self._identified[event] = None
                self._host.submit(event)

    def on_message(self, message: Element) -> None:
        room, (_, nick) = self.room, stanzas.sender(message)
        if not self.catch_up.hear(message):
            return
        is_talk = nick not in ("", room.nick) and stanzas.body(message)
        if is_talk and not (room.author(message) or self._warned):
            self._warned = True
            log.warning("In %s: %s", room.address, STRANGERS)
            self._connection.send(stanzas.message(room.address, STRANGERS, group=True))

    async def _enter(self) -> None:
        room = self.room
        # Asking first also keeps the bot from creating the room, which nobody else could then moderate.
        await describe(self._connection, room)
        room.scheme = room.scheme or await retry(partial(self._host.notes.get, room.address))
        room.switched |= await retry(partial(self._host.notes.get, f"{room.address} switched", False))
        self.catch_up = self._new_catch_up()
        for spare in range(SPARE_NICKS):
            self._news = asyncio.Queue()
            self._connection.send(stanzas.presence(room.address, self._nick + "_" * spare))
            if (condition := await self._next_news(PATIENCE)) != "conflict":
                break
        if condition != "":
            raise StanzaError(condition or "remote-server-timeout")
        await retry(partial(self._host.notes.set, f"{room.address} account", self._connection.address))
        self._host.submit(Joined(channel=room.channel))
        log.info("Joined %s, where I know people by %s.", room.address, room.scheme or "nothing yet")
        if room.scheme == "occupant-id" and "muc_persistent" not in room.features:
            log.warning("Make %s persistent, or I will not know its people once it empties.", room.address)

    async def _stay(self) -> None:
        """Raise `StanzaError` once the bot is out. A room on a server that restarts does not say so."""
        room, saved = self.room, None
        while True:
            if saved != room.scheme:
                await retry(partial(self._host.notes.set, f"{room.address} switched", room.switched))
                await retry(partial(self._host.notes.set, room.address, saved := room.scheme))
            condition = await self._next_news(HEARTBEAT)
            if condition is None:
                self._pauses = pauses(*BACKOFF)
                if await self._connection.ping(f"{room.address}/{room.nick}") not in STILL_INSIDE:
                    condition = "removed"
            if condition:
                raise StanzaError(condition)

    async def _next_news(self, seconds: float) -> str | None:
        with suppress(TimeoutError):
            async with asyncio.timeout(seconds):
                return await self._news.get()
        return None
