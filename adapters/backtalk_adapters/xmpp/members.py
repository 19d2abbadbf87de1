"""Who has joined a room, left it or been banned.

A client enters and leaves a room each time that it connects, so most comings and goings mean nothing.
"""

import asyncio
from collections.abc import Callable
from datetime import UTC, datetime
from xml.etree.ElementTree import Element

from backtalk import Banned, Event, MemberJoined, MemberLeft, User
from backtalk_adapters.xmpp import stanzas
from backtalk_adapters.xmpp.muc import BANNED, KICKED, NO_LONGER_MEMBER, RENAMED, Muc
from backtalk_adapters.xmpp.session import Session

GRACE_SECONDS = 120.0
"""Someone who is back within this time has only reconnected."""


class Members:
    """Those of one room, for one connection."""

    def __init__(self, room: Muc, session: Session, report: Callable[[Event], None]) -> None:
        self._room = room
        self._visitors = session.visitors
        self._greets = session.host.listens_for(MemberJoined)
        self._report = report
        self._leaving: dict[str, asyncio.TimerHandle] = {}

    def on_presence(self, nick: str, *, was_there: bool) -> None:
        """Note an occupant, who is new if they were not there just now and have not been seen lately."""
        if not (user := self._room.user(nick)):
            return
        ids = (user.id, self._room.former_id(self._room.occupants[nick]))
        is_new = not (was_there or any(self._visitors.get(self._room.address, id) for id in ids))
        self._note(user)
        if is_new and self._greets:
            self._report(MemberJoined(channel=self._room.channel, user=user))

    def on_departure(self, user: User, codes: list[str]) -> None:
        """`codes` are the status codes that the room gave."""
        if RENAMED in codes or self._room.nicks_of(user.id):
            return
        self._note(user)
        if {BANNED, KICKED, *NO_LONGER_MEMBER}.isdisjoint(codes):
            self._leaving[user.id] = asyncio.get_running_loop().call_later(GRACE_SECONDS, self._leave, user)
            return
        self._leave(user)
        if BANNED in codes:
            self._ban(user)

    def on_notice(self, notice: Element) -> None:
        """A room tells whoever sees addresses when it bans someone who is not there."""
        address = stanzas.attribute(notice, "user:x/user:item[@affiliation='outcast']", "jid")
        # A room also passes on invitations, and their senders could add anything.
        is_relayed = any(
            stanzas.find(notice, f"user:x/user:{tag}") is not None for tag in ("invite", "decline")
        )
        if "@" in address and self._room.scheme == "address" and not is_relayed:
            self._ban(User(id=address.partition("/")[0]))

    def close(self) -> None:
        """From outside the room, the bot cannot tell who comes back."""
        while self._leaving:
            self._leaving.popitem()[1].cancel()

    def _note(self, user: User) -> None:
        if timer := self._leaving.pop(user.id, None):
            timer.cancel()
        if self._greets:
            self._visitors.set(self._room.address, user.id, value=1)

    def _leave(self, user: User) -> None:
        self._leaving.pop(user.id, None)
        self._report(MemberLeft(channel=self._room.channel, user=user))

    def _ban(self, user: User) -> None:
        self._report(Banned(channel=self._room.channel, user=user, time=datetime.now(UTC)))
