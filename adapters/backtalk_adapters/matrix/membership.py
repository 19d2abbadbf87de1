"""Getting into rooms: invitations, direct chats and upgrades."""

import asyncio
import logging
from contextlib import suppress
from typing import NamedTuple

from backtalk_adapters.matrix.homeserver import ApiError, Homeserver, Json, UnavailableError, endpoint
from backtalk_adapters.matrix.inviters import Inviters
from backtalk_adapters.matrix.settings import server_of
from backtalk_adapters.matrix.state import RoomState
from backtalk_adapters.matrix.wire import MEMBER, TOMBSTONE

log = logging.getLogger(__name__)

JOIN_SECONDS = 300
"""A large room on another server is slow to join, and one on a dead server never answers."""


class Entry(NamedTuple):
    """How the bot came to join a room."""

    invited: bool = False
    on_trial: bool = False
    """It has only a tombstone's word that the room is a successor."""


class Membership:
    def __init__(self, inviters: Inviters, server: Homeserver, own_id: str) -> None:
        self.inviters = inviters
        self._server = server
        self._own_id = own_id
        self._direct_path = endpoint("v3/user/{}/account_data/m.direct", own_id)
        self._direct_chats: dict[str, list[str]] = {}
        self._saving = asyncio.Lock()
        self._entries: dict[str, Entry] = {}

    async def load(self) -> None:
        listed = await self._server.find(self._direct_path) or {}
        self._direct_chats = {user: rooms for user, rooms in listed.items() if isinstance(rooms, list)}

    async def joined_rooms(self) -> set[str]:
        return await self._server.joined_rooms()

    def entry_to(self, room_id: str) -> Entry:
        return self._entries.pop(room_id, Entry())

    def is_direct(self, room_id: str) -> bool:
        """Only the invitation tells. A head count would keep a new, small room from learning."""
        return any(room_id in rooms for rooms in self._direct_chats.values())

    async def answer_invitation(self, room_id: str, invitation: Json, *, is_successor: bool) -> None:
        # The state also holds the inviter's own membership.
        state = invitation["invite_state"]["events"]
        own = [one for one in state if (one.get("type"), one.get("state_key")) == (MEMBER, self._own_id)]
        # The homeserver's notices are for people, and its invitation to them cannot be declined.
        if not own or await self.inviters.is_for_server_notices(room_id):
            return
        inviter = own[-1]["sender"]
        allowed = await self.inviters.allow(inviter, room_id)
        if not (allowed or is_successor):
            log.info("Declined %r. To accept, list %r in BACKTALK_MATRIX_INVITERS.", room_id, inviter)
            await self.leave(room_id, "My operator has not allowed invitations from you.")
            return
        self._entries[room_id] = Entry(invited=True, on_trial=not allowed)
        await self._set_direct(room_id, inviter, own[-1]["content"].get("is_direct") is True)
        await self._join(room_id, via=inviter)

    async def follow_upgrade(self, old: RoomState, upgrader: str) -> None:
        self._entries.setdefault(old.successor, Entry(on_trial=True))
        if old.direct:
            await self._set_direct(old.successor, upgrader, True)
        try:
            await self._join(old.successor, via=upgrader)
        except ApiError:
            log.warning("%r was upgraded to %r: invite the bot there.", old.id, old.successor)

    async def is_upgrade(self, room: RoomState) -> bool:
        """Anyone can name a predecessor, so that room's tombstone has to agree."""
        if room.predecessor:
            with suppress(ApiError):
                path = endpoint("v3/rooms/{}/state/{}/", room.predecessor, TOMBSTONE)
                return (await self._server.request("GET", path)).get("replacement_room") == room.id
        return False

    async def leave(self, room_id: str, reason: str) -> None:
        await self._server.request("POST", endpoint("v3/rooms/{}/leave", room_id), {"reason": reason})

    async def _join(self, room_id: str, via: str) -> None:
        path, server = endpoint("v3/join/{}", room_id), server_of(via)
        try:
            async with asyncio.timeout(JOIN_SECONDS):
                await self._server.request("POST", path, {}, via=server, server_name=server)
        except TimeoutError:
            raise UnavailableError(
                f"{room_id!r} could not be joined in time: invite the bot again."
            ) from None

    async def _set_direct(self, room_id: str, person: str, direct: bool) -> None:
        """The list lives on the homeserver, where every client keeps it."""
        async with self._saving:
            if direct == self.is_direct(room_id):
                return
            if direct:
                self._direct_chats.setdefault(person, []).append(room_id)
            else:
                for rooms in self._direct_chats.values():
                    rooms[:] = [other for other in rooms if other != room_id]
            await self._server.request("PUT", self._direct_path, self._direct_chats)
